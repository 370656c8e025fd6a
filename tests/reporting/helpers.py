"""Inspect matplotlib figures."""

from matplotlib.text import Text


def get_texts(artist):
    return [text.get_text() for text in artist.findobj(Text) if text.get_text() and text.get_visible()]


def find_by_gid(artist, gid):
    return artist.findobj(lambda child: child.get_gid() == gid)
