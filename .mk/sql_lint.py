"""Runs sqlfluff, after teaching its SQLite dialect the syntax that version 1.4 lacks."""
# mypy: allow-untyped-calls, disable-error-code=attr-defined
from sqlfluff.cli.commands import cli
from sqlfluff.core.dialects import load_raw_dialect
from sqlfluff.core.parser import (
    AnyNumberOf, CodeSegment, Dedent, Indent, OneOf, Ref, RegexLexer, RegexParser, Sequence)
from sqlfluff.dialects.dialect_ansi import LiteralSegment

sqlite = load_raw_dialect("sqlite")


def insert(segment: str, position: int, grammar: object) -> None:
    """Into the sequence that a kind of segment matches."""
    sqlite.get_segment(segment).match_grammar._elements.insert(position, grammar)


sqlite.sets("unreserved_keywords").update(["CONFLICT", "GLOB", "MATERIALIZED", "NOTHING"])
insert("CreateViewStatementSegment", 1, Ref.keyword("TEMP", optional=True))
insert("CTEDefinitionSegment", 3, Sequence(
    Ref.keyword("NOT", optional=True), "MATERIALIZED", optional=True))
insert("InsertStatementSegment", 5, Sequence(
    "ON", "CONFLICT", Ref("BracketedColumnReferenceListGrammar", optional=True), "DO",
    OneOf("NOTHING", Sequence(
        "UPDATE", Ref("SetClauseListSegment"), Ref("WhereClauseSegment", optional=True))),
    optional=True))
for select in "SelectStatementSegment", "UnorderedSelectStatementSegment":
    sqlite.get_segment(select).match_grammar.terminator._elements.append(Sequence("ON", "CONFLICT"))
sqlite.get_segment("ColumnDefinitionSegment").match_grammar = Sequence(
    Ref("SingleIdentifierGrammar"), Ref("DatatypeSegment", optional=True),
    AnyNumberOf(Ref("ColumnConstraintSegment")))
sqlite.get_segment("SetClauseSegment").match_grammar = Sequence(
    OneOf(Ref("ColumnReferenceSegment"), Ref("BracketedColumnReferenceListGrammar")),
    Ref("EqualsSegment"), Ref("ExpressionSegment"))
sqlite.get_segment("LimitClauseSegment").match_grammar = Sequence(
    "LIMIT", Indent, Ref("ExpressionSegment"), Dedent)
sqlite.insert_lexer_matchers([RegexLexer(
    "parameter", r":\w+", LiteralSegment, segment_kwargs={"type": "numeric_literal"})], "colon")
sqlite.replace(
    Expression_C_Grammar=sqlite.get_grammar("Expression_C_Grammar").copy(
        insert=[Sequence(Ref("SignedSegmentGrammar"), Ref("Expression_D_Grammar"))]),
    IsClauseGrammar=Ref("Expression_C_Grammar"),
    LikeGrammar=OneOf("LIKE", "GLOB"),
    FunctionNameIdentifierSegment=RegexParser(
        r"[A-Z]\w*", CodeSegment, type="function_name_identifier",
        anti_template="^(AND|EXISTS|IN|NOT|ON|OR)$"))

if __name__ == "__main__":
    cli()
