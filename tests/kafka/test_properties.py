import pytest

from headwater.kafka.properties import for_librdkafka, read_properties
from headwater.model.errors import InvalidInput

JAVA = r"""# A client's file
security.protocol : SASL_SSL
sasl.mechanism=OAUTHBEARER
sasl.oauthbearer.token.endpoint.url=https\://id.example.com/token
sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
    clientId='scan' clientSecret="a;b \\"c\\" é";
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
key.serializer=org.apache.kafka.common.serialization.StringSerializer
"""


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_javas_settings_are_respelt(tmp_path, encoding, newline):
    (file := tmp_path / "client.properties").write_text(JAVA, encoding, newline=newline)
    assert for_librdkafka(read_properties(file)) == {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.oauthbearer.token.endpoint.url": "https://id.example.com/token",
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.client.id": "scan",
        "sasl.oauthbearer.client.secret": 'a;b "c" é',
        "ssl.ca.location": "ca.pem",
    }


def test_a_bad_line_is_placed_and_not_quoted(tmp_path):
    (file := tmp_path / "client.properties").write_text("a=1\n\nhunter2\n")
    with pytest.raises(InvalidInput, match="properties:3: ") as raised:
        read_properties(file)
    assert "hunter2" not in str(raised.value)


def test_a_java_key_store_gets_the_way_out():
    with pytest.raises(InvalidInput, match="keytool"):
        for_librdkafka({"ssl.truststore.location": "trust.jks"})


def test_a_password_written_in_the_configuration_is_refused(cli, tmp_path):
    text = "kafka: {clusters: {main: {bootstrap: 'unused:1', client: {sasl.password: hunter2}}}}"
    (tmp_path / "headwater.yaml").write_text(text)
    ran = cli("kafka", "scan")
    assert ran.code == 2 and "{env: NAME}" in ran.err and "hunter2" not in ran.err


def test_two_escapes_make_one_character(tmp_path):
    (file := tmp_path / "client.properties").write_text(r"sasl.password=\ud83d\ude00")
    assert read_properties(file) == {"sasl.password": "😀"}
