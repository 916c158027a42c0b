from headwater.model.recent import Latest


def test_a_newer_answer_takes_the_room_of_the_older_one():
    latest = Latest(budget=10)
    latest.put("other", 1, "kept", 5)
    for version in range(100):
        latest.put("asked", version, f"answer {version}", 5)
    assert [latest.get("asked", version) for version in (98, 99)] == [None, "answer 99"]
    assert latest.get("other", 1) == "kept"
