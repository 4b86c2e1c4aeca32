<%!
from algebraic_rules import EXPANSIONS, RULES
from rule_compiler import by_root, statements
%>\
#include "compiler/nir/optimization/rules.h"

#include <algorithm>

#include "compiler/nir/optimization/rule_matcher.h"

namespace tepui::nir {
% for kind, table in (("rules", RULES), ("expansions", EXPANSIONS)):
<% groups = by_root(table) %>\
namespace {
% for root, rules in groups.items():

[[gnu::noinline]] Value ${kind}_for_${root}(const RuleMatcher& m, const Value* s, [[maybe_unused]] unsigned bits) {
%   for rule in rules:
    // ${rule.text}
%     for statement in statements(rule, avoid_lowered=kind == "rules"):
    ${statement}
%     endfor
%   endfor
    return {};
}
% endfor

} // namespace

Value apply_${kind}(Builder& b, Op op, const Value* sources, unsigned result_bits) {
    const RuleMatcher m(b);
    switch (op) {
% for root in groups:
    case Op::${root}: return ${kind}_for_${root}(m, sources, result_bits);
% endfor
    default: return {};
    }
}

% endfor
} // namespace tepui::nir
