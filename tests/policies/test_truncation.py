import json

from hypothesis import given
from hypothesis import strategies as st

from reach_policies.shaping.text import render
from reach_policies.shaping.truncate import truncate
from strategies import json_values


def test_small_siblings_survive_and_the_note_warns_about_the_cursor():
    items = [{"id": n, "name": f"item {n}"} for n in range(500)]
    data, note = truncate({"items": items, "next_cursor": "page-2"}, 4000)
    shown = len(data["items"])
    assert data == {"items": items[:shown], "next_cursor": "page-2"}
    assert f"the first {shown} of 500 items" in note and "cursor" in note
    assert 3800 < len(render(data, note)) <= 4000


def test_long_fields_share_the_room():
    data, note = truncate({"a": "x" * 9000, "b": "杭" * 9000, "id": 7}, 1000)
    assert data["id"] == 7 and abs(len(data["a"]) - len(data["b"])) < 5
    assert "of 9,000 characters" in note


def test_text_is_cut_by_characters():
    data, note = truncate("杭州" * 5000, 200)
    assert data.startswith("杭州" * 60) and len(render(data, note)) <= 200


def test_one_huge_item_is_shown_in_part():
    data, _ = truncate([{"id": 1, "text": "x" * 9000}, {"id": 2}], 600)
    assert [item["id"] for item in data] == [1]
    data, _ = truncate([["heading"], ["y" * 9000]], 600)
    assert data[1][0].startswith("y" * 300)


def test_a_cursor_survives_among_many_small_fields():
    data, _ = truncate({f"field {n}": n for n in range(800)} | {"next_cursor": "c" * 200}, 1000)
    assert data["next_cursor"] == "c" * 200


def is_part_of(part, whole):
    if isinstance(whole, dict):
        return all(is_part_of(value, whole[key]) for key, value in part.items())
    if isinstance(whole, list):
        return len(part) <= len(whole) and all(map(is_part_of, part, whole, strict=False))
    return part == whole or (part.endswith("…") and whole.startswith(part[:-1]))


@given(json_values, st.integers(1, 200), st.integers(500, 3000), st.booleans())
def test_any_value_is_cut_to_whole_json_within_the_limit(value, copies, limit, wide):
    whole = {"list": [value] * copies, "text": str(value) * copies, "value": value}
    if wide:
        whole |= {f"field {n}": value for n in range(copies)}
    data, note = truncate(whole, limit)
    assert len(text := render(data, note)) <= limit
    assert json.loads(text) and is_part_of(data, whole)
    assert (note is None) == (data == whole)
