<%!
import ast
from algebraic_rules import EXPANSIONS, RULES
from rule_compiler import parse_rule
%>\
% for kind, table in (("false", RULES), ("true", EXPANSIONS)):
%   for rule in map(parse_rule, table):
{"${rule.text}", "${ast.unparse(rule.pattern)}", ${"true" if rule.inexact else "false"}, ${kind}},
%   endfor
% endfor
