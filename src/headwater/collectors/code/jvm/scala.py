"""Scala's syntax."""

import ast
from functools import partial

from tree_sitter import Node

from headwater.collectors.code.jvm.lowering import NOTHING, Lowering, bare_type, call, children, text

_UNWRAPPING = frozenset({"Some", "Right", "Success", "Option"})
_OWN_PLACEHOLDERS = frozenset({"arguments", "lambda_expression", "case_block", "block"})


def _uses_placeholder(node: Node) -> bool:
    if node.type == "arguments":
        return bool(children(node, "wildcard"))
    return node.type == "wildcard" or (
        node.type not in _OWN_PLACEHOLDERS and any(map(_uses_placeholder, children(node)))
    )


class Scala(Lowering):
    on_if_expression = Lowering.conditional
    on_while_expression = on_do_while_expression = Lowering.repeated
    on_try_expression = Lowering.attempted
    on_return_expression = Lowering.returned
    on_throw_expression = Lowering.thrown

    def __init__(self) -> None:
        super().__init__()
        self._placeholders: list[str] = []
        self._case_fields: dict[str, list[str]] = {}

    def on_compilation_unit(self, node: Node) -> None:
        pending = [node]
        for one in pending:
            pending += children(one, "object_definition", "class_definition", "template_body")
            if one.type == "class_definition":
                listed = children(one.child_by_field_name("class_parameters"))
                names = [text(parameter.child_by_field_name("name")) for parameter in listed]
                self._case_fields[text(one.child_by_field_name("name"))] = names
        self.emit(self.sequence(children(node)))

    def on_import_declaration(self, node: Node) -> None:
        if ".functions." in text(node):
            self.out.insert(0, ast.ImportFrom("spark.sql.functions", [ast.alias("*")], 0))

    def on_package_clause(self, node: Node) -> None:
        self.emit(self.part(node, "body"))

    def on_object_definition(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        named = (
            one.child_by_field_name("name") or one.child_by_field_name("pattern") for one in children(body)
        )
        self.owner(text(node.child_by_field_name("name")), map(text, named), body)

    on_class_definition = on_trait_definition = on_object_definition

    def on_function_definition(self, node: Node) -> None:
        listed = [one for group in children(node, "parameters") for one in children(group, "parameter")]
        parameters = [
            (text(one.child_by_field_name("name")), bare_type(one.child_by_field_name("type")))
            for one in listed
        ]
        self.function(
            node, text(node.child_by_field_name("name")), parameters, lambda: self.part(node, "body")
        )

    def on_val_definition(self, node: Node) -> None:
        self._bind(node.child_by_field_name("pattern"), self._argument(node.child_by_field_name("value")))

    on_var_definition = on_val_definition

    def _bind(self, pattern: Node | None, value: ast.expr) -> None:
        if pattern is None or pattern.type == "identifier":
            self.assign(self.declared(text(pattern)), value)
            return
        held, parts = self.kept(value), [p for p in pattern.children_by_field_name("pattern") if p.is_named]
        kind = text(pattern.child_by_field_name("type"))
        if pattern.type == "tuple_pattern":
            for at, one in enumerate(children(pattern)):
                self._bind(one, ast.Subscript(held, ast.Constant(at)))
        elif pattern.type != "case_class_pattern" or kind in _UNWRAPPING:
            for one in (*parts, *pattern.children_by_field_name("name")):
                self._bind(one, held)
        else:
            fields = self._case_fields.get(kind, [])
            for at, one in enumerate(parts):
                if one.type != "wildcard":
                    self._bind(one, ast.Attribute(held, fields[at]) if at < len(fields) else call(kind, held))

    def on_assignment_expression(self, node: Node) -> None:
        self.assign(self.part(node, "left"), self.part(node, "right"))

    def on_string(self, node: Node) -> ast.expr:
        return ast.Constant(text(node).strip('"'))

    def on_interpolated_string_expression(self, node: Node) -> ast.expr:
        content = children(node)[-1]
        if text(node.child_by_field_name("interpolator")) == "$":
            return call("col", self.on_string(content))
        holes = [self.lower(one) for one in children(content, "interpolation")]
        return (
            ast.JoinedStr([ast.FormattedValue(hole, -1, NOTHING) for hole in holes])
            if holes
            else self.on_string(content)
        )

    def on_quote_expression(self, node: Node) -> ast.expr:
        return call("col", ast.Constant(text(node)[1:]))

    on_symbol_literal = on_quote_expression

    def on_tuple_expression(self, node: Node) -> ast.expr:
        return ast.Tuple([self.lower(one) for one in children(node)])

    def on_wildcard(self, node: Node) -> ast.expr:
        self._placeholders.append((name := self.fresh()).id)
        return name

    def on_generic_function(self, node: Node) -> ast.expr:
        function = node.child_by_field_name("function")
        is_cast = function and text(function.child_by_field_name("field")) in ("as", "asInstanceOf")
        return self.part(function, "value") if function and is_cast else self.lower(function)

    def on_ascription_expression(self, node: Node) -> ast.expr:
        return self.lower(children(node)[0])

    def on_field_expression(self, node: Node) -> ast.expr:
        name = text(node.child_by_field_name("field"))
        if name[:1] == "_" and name[1:].isdecimal():
            return ast.Subscript(self.part(node, "value"), ast.Constant(int(name[1:]) - 1))
        return self.member(node.child_by_field_name("value"), node.child_by_field_name("field"))

    def _argument(self, node: Node | None) -> ast.expr:
        inner = children(node)[0] if node and node.type == "block" and len(children(node)) == 1 else node
        if inner is None or inner.type == "wildcard" or not _uses_placeholder(inner):
            return self.lower(node)
        outer, self._placeholders = self._placeholders, []
        made = self.function(inner, None, [], lambda: self.lower(inner))
        made.args.args, self._placeholders = [ast.arg(name) for name in self._placeholders], outer
        return ast.Name(made.name)

    def on_call_expression(self, node: Node) -> ast.expr:
        function, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        made = ast.Call(self.lower(function), [], [])
        is_curried = isinstance(made.func, ast.Call) and isinstance(made.func.func, ast.Name)
        if isinstance(made.func, ast.Call) and is_curried and "." in getattr(made.func.func, "id", ""):
            made = made.func
        for one in children(listed) if listed and listed.type == "arguments" else filter(None, [listed]):
            if one.type == "assignment_expression":
                made.keywords.append(
                    ast.keyword(text(one.child_by_field_name("left")), self.part(one, "right"))
                )
            else:
                made.args.append(self._argument(one))
        return made

    def on_instance_expression(self, node: Node) -> ast.expr:
        given = children(node.child_by_field_name("arguments"))
        return call(bare_type(children(node)[0]), *map(self._argument, given))

    def on_infix_expression(self, node: Node) -> ast.expr:
        operator, left = text(node.child_by_field_name("operator")), self.part(node, "left")
        if operator[0].isalpha():
            right = self._argument(node.child_by_field_name("right"))
            return ast.Call(ast.Attribute(left, operator), [right], [])
        right = self.part(node, "right")
        if operator in ("+=", "-=") and isinstance(left, ast.Name):
            self.assign(left, self.operation(left, "+", right))
            return NOTHING
        return ast.Tuple([left, right]) if operator == "->" else self.operation(left, operator, right)

    def on_lambda_expression(self, node: Node) -> ast.expr:
        listed = node.child_by_field_name("parameters")
        names = [text(one.child_by_field_name("name")) for one in children(listed)] or [text(listed)]
        return self.anonymous(
            node, [n for n in names if n != "()"], lambda: self.sequence(children(node)[1:])
        )

    def on_case_block(self, node: Node) -> ast.expr:
        subject = self.fresh()
        return self.anonymous(node, [subject.id], lambda: self._cases(node, subject))

    def on_match_expression(self, node: Node) -> ast.expr:
        return self._cases(node.child_by_field_name("body"), self.kept(self.part(node, "value")))

    def _cases(self, block: Node | None, subject: ast.expr) -> ast.expr:
        def case(clause: Node) -> ast.expr:
            self._bind(clause.child_by_field_name("pattern"), subject)
            return self.sequence(children(clause)[1:])

        return self.either(partial(case, clause) for clause in children(block, "case_clause"))

    def on_for_expression(self, node: Node) -> ast.expr:
        results = self.kept(ast.List([]))
        steps = [one for group in children(node, "enumerators") for one in children(group)]
        steps = [step for step in steps if children(step)]

        def level(depth: int) -> None:
            if depth == len(steps):
                self.emit(ast.Call(ast.Attribute(results, "append"), [self.part(node, "body")], []))
                return
            pattern, *rest = children(steps[depth])
            value, item = self.sequence(rest) if rest else self.lower(pattern), self.fresh()
            over = value if any(text(one) == "<-" for one in steps[depth].children) else ast.List([value])
            body = self.nested(lambda: (self._bind(pattern, item) if rest else None, level(depth + 1)))  # type: ignore[func-returns-value]
            self.out.append(ast.For(item, over, body, []))

        level(0)
        return results
