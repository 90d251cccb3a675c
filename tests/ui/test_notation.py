import re

import pytest
from markdown_it import MarkdownIt

from ui.common.notation import notated


def coloured(text):
    return re.findall(r"--sw-([\w-]+)\)\">(.*?)</var>", notated(text))


def test_each_axis_of_a_shape_has_its_colour_in_prose_and_in_code():
    axes = [("batch", "B"), ("tokens", "S"), ("heads", "H<sub>kv</sub>"), ("width", "d")]
    assert coloured("It is [B, S, H_kv, 4d], not [n].") == axes
    assert coloured("`[B, S, H_kv*d_h]`")[2:] == [("heads", "H_kv"), ("head-size", "d_h")]
    assert coloured("[..., E, V]") == [("experts", "E"), ("vocabulary", "V")]


@pytest.mark.parametrize(
    "text", ["cache[d]", "x[0][B]", "[S](https://a.example)", "`y = x[B, S]`", "`d_h`", "B and S"]
)
def test_an_index_a_link_and_other_code_are_left_alone(text):
    assert notated(text) == text


def test_a_shape_in_markdown_reads_as_it_was_written():
    drawn = MarkdownIt().renderInline(notated("`[B*S, H*d_h]` to `[B, d_ff]`, with k_cache"))
    assert re.sub("<.*?>", "", drawn) == "[B*S, H*d_h] to [B, d_ff], with k_cache"
