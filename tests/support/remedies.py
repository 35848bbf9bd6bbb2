"""Reading the advice of `report missing` as a user would."""
import re

from .reports import report


def remedy_for(**columns):
    """The one row that has these values."""
    (row,) = (row for row in report("missing", "--limit", 1000) if columns.items() <= row.items())
    return row["remedy"]


def setting_in(remedy):
    """As the shell reads it."""
    return re.search(r"(?:start it with|set) ((?:'.*?'|\S)+)", remedy)[1]
