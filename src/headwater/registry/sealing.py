"""The values of `sensitive` properties are stored encrypted, under a key that is not in the store.

The cipher (AES-SIV) is deterministic, so equal content stays equal without being opened. Digests and
GUIDs are taken over the sealed form: a plain hash in the store would let a short secret be guessed.
"""

import base64
import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from headwater.access.call import Call
from headwater.registry.errors import Code, RegistryError
from headwater.registry.records import Config, Content, Metadata

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

C = TypeVar("C", bound=Content)
Change = Callable[[Call, Metadata | None], Metadata | None]


def seal(call: Call, metadata: Metadata | None) -> Metadata | None:
    def sealed(cipher: "AESSIV", value: str) -> str:
        # The cipher refuses an empty message.
        return base64.b64encode(cipher.encrypt(f"1{value}".encode(), None)).decode()

    return _with_sensitive(call, metadata, sealed)


def unseal(call: Call, metadata: Metadata | None) -> Metadata | None:
    def opened(cipher: "AESSIV", value: str) -> str:
        from cryptography.exceptions import InvalidTag

        try:
            return cipher.decrypt(base64.b64decode(value), None).decode()[1:]
        except InvalidTag:
            raise RegistryError(
                Code.STORE,
                "A sensitive property was encrypted under another key. "
                "Give every server the same registry.metadata_key, or restore keys/registry-metadata.",
            ) from None

    return _with_sensitive(call, metadata, opened)


def revealed(call: Call, content: C) -> C:
    return replace(content, metadata=unseal(call, content.metadata)) if content.metadata else content


def config_with(change: Change, call: Call, config: Config) -> Config:
    return replace(
        config,
        default_metadata=change(call, config.default_metadata),
        override_metadata=change(call, config.override_metadata),
    )


def _with_sensitive(
    call: Call, metadata: Metadata | None, change: Callable[["AESSIV", str], str]
) -> Metadata | None:
    if not (metadata and metadata.sensitive and metadata.properties):
        return metadata
    sensitive, cipher = set(metadata.sensitive), _cipher(call)
    changed = {
        key: change(cipher, str(value)) for key, value in metadata.properties.items() if key in sensitive
    }
    return replace(metadata, properties=metadata.properties | changed)


def _cipher(call: Call) -> "AESSIV":
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    secret = call.settings.registry.metadata_key
    key = secret.reveal().encode() if secret else call.home.key("registry-metadata")
    return AESSIV(hashlib.sha512(key).digest())
