// One forward walk that stops at the first violation. It also checks parsed text, so it trusts nothing: an index is
// tested before it is followed.
#include "compiler/nir/form/validate.h"

#include <algorithm>

#include "compiler/nir/form/evaluate.h"
#include "util/bits.h"
#include "util/text.h"

namespace tepui::nir {
namespace {

class Validator {
public:
    Validator(const Shader& shader, Strictness strictness)
        : shader_(shader), strict_(strictness == Strictness::Strict), visible_until_(shader.size()) {}

    std::optional<Violation> run() {
        for (index_ = first_instr; index_ < shader_.size() && !violation_; ++index_)
            check(shader_[index_]);
        index_ = shader_.end_id() - 1;
        require(open_.empty(), "an if, loop or block does not end");
        return violation_;
    }

private:
    struct Open {
        InstrId start;
        InstrId region_end;
        uint32_t loop; // the position of the innermost loop in open_, plus one
        bool exited = false;
    };

    bool require(bool holds, const char* message) {
        if (!holds && !violation_)
            violation_ = {index_, fmt::format("{}: {}", shader_[index_].info().name, message)};
        return holds;
    }

    unsigned bits_of(const Instr& instr, unsigned source) const {
        return shader_.bit_size(shader_.source(instr, source));
    }
    bool is_op_at(InstrId index, Op op) const { return index < shader_.size() && shader_[index].op == op; }
    bool is_scalar(Value value, unsigned bits) const {
        return value && value.components() == 1 && shader_.bit_size(value) == bits;
    }

    void check(const Instr& instr) {
        if (!check_shape(instr) || !check_sources(instr))
            return;
        if (instr.has(trait::control))
            check_control(instr);
        else if (instr.op == Op::phi)
            check_phi(instr);
        else if (instr.has(trait::alu))
            check_alu(instr);
        else
            check_intrinsic(instr);
        const bool everywhere = instr.is_constant_or_undef() || !strict_ || open_.empty();
        visible_until_[index_] = everywhere ? shader_.end_id() : open_.back().region_end;
    }

    bool check_shape(const Instr& instr) {
        const bool closes =
            instr.op == Op::else_ || instr.op == Op::endif || instr.op == Op::endloop || instr.op == Op::endblock;
        require(reachable_ || closes || instr.is_constant_or_undef(), "it cannot be reached");
        require(!closes || instr.has_flag(flag::unreached) != reachable_, "its `unreached` flag is wrong");
        require(shader_.ops.has(instr.op), "it is missing from the set of opcodes");
        require(instr.name < shader_.names.size(), "its name does not exist");
        const bool sized =
            instr.bit_size == 1 || (instr.bit_size >= 8 && instr.bit_size <= 64 && std::has_single_bit(instr.bit_size));
        require(instr.info().has_result ? instr.components >= 1 && instr.components <= 4 && sized
                                        : instr.components == 0,
                "its result has the wrong shape");
        const bool variable_count = instr.has(trait::control) || instr.op == Op::vec;
        require(variable_count || instr.source_count == instr.info().source_count,
                "it has the wrong number of sources");
        const bool componentwise = instr.has(trait::alu) || instr.op == Op::phi;
        require(!shader_.form.scalar || !componentwise || instr.components == 1, "it is a vector in a scalar shader");
        return !violation_;
    }

    bool check_sources(const Instr& instr) {
        const bool may_be_absent =
            !instr.has(trait::alu | trait::control) && instr.op != Op::vec && instr.op != Op::fdot;
        for (const Value source : shader_.sources(instr)) {
            if (!source && may_be_absent)
                continue;
            if (!require(source && source.index() < index_, "a source is not defined before it"))
                return false;
            require(visible_until_[source.index()] >= index_, "a source is defined in a region that has ended");
            for (unsigned i = 0; i < source.components(); ++i)
                require(source.swizzle(i) < shader_.def(source).components,
                        "a source reads a component that does not exist");
        }
        return !violation_;
    }

    void check_alu(const Instr& instr) {
        const OpInfo& op = instr.info();
        const unsigned bits = operand_bits(op, [&](unsigned i) { return bits_of(instr, i); });
        const auto check_type = [&](AluType type, unsigned found, unsigned unsized) {
            require(found == (type.bit_size != 0 ? type.bit_size : unsized), "its sizes do not agree");
            require(type.base != BaseType::Float || found >= 16, "a float has 16, 32 or 64 bits");
        };
        for (unsigned i = 0; i < op.source_count; ++i) {
            require(shader_.source(instr, i).components() == instr.components, "its components do not agree");
            check_type(op.source_types[i], bits_of(instr, i), bits);
        }
        check_type(op.result_type, instr.bit_size, op.converts ? instr.bit_size : bits);
    }

    void check_intrinsic(const Instr& instr) {
        const OpInfo& op = instr.info();
        const std::span<const Value> sources = shader_.sources(instr);
        if (instr.op == Op::vec) {
            require(sources.size() == instr.components, "it needs a source for each component");
            for (const Value source : sources)
                require(is_scalar(source, instr.bit_size) && shader_.def(source).op != Op::vec,
                        "its parts must be scalars of its size");
        } else if (instr.is_constant_or_undef()) {
            require(instr.components == 1 && instr.constant_bits() <= low_mask(instr.bit_size),
                    "it must be a scalar that fits its size");
        } else if (instr.op == Op::fdot) {
            require(sources[0].components() == sources[1].components() && instr.components == 1 &&
                        bits_of(instr, 0) == instr.bit_size && bits_of(instr, 1) == instr.bit_size,
                    "its operands do not agree");
        } else if (instr.has(trait::discard)) {
            require(is_scalar(sources[0], 1), "its condition must be one boolean");
        } else if (op.memory == Memory::Variable) {
            check_variable_access(instr);
        }
        if (op.offset_source >= 0) {
            const bool global =
                instr.op == Op::load_global || instr.op == Op::store_global || instr.op == Op::atomic_global;
            require(is_scalar(sources[op.offset_source], 32) || (global && is_scalar(sources[op.offset_source], 64)),
                    "its offset must be one integer");
        }
        require(op.value_source < 0 || sources[op.value_source], "its value is absent");
        check_immediates(instr);
    }

    void check_immediates(const Instr& instr) {
        const OpInfo& op = instr.info();
        for (unsigned i = 0; i < 3; ++i) {
            const std::string_view name = op.immediate_names[i] != nullptr ? op.immediate_names[i] : "";
            if (name == "resource" || name == "sampler") {
                require(instr.has_flag(flag::bindless) || instr.imm[i] < shader_.interface.resources.size(),
                        "its resource does not exist");
            } else if (name == "reduction") {
                require(info(instr.reduction()).has(trait::reduction),
                        "its reduction must be an opcode that can reduce");
            } else if (name == "location") {
                const unsigned count =
                    op.has_result ? instr.components : shader_.source(instr, op.value_source).components();
                require(instr.location() < location::count && instr.component() <= 4 - count,
                        "it lies outside the locations");
            } else if (name == "rows" && instr.op != Op::copy_to_const_file) {
                require(instr.rows() <= location::count - instr.location(), "its index reaches outside the locations");
            } else if (name == "stream") {
                require(instr.stream() < max_streams, "its stream does not exist");
            }
        }
    }

    void check_variable_access(const Instr& instr) {
        if (!require(instr.variable() < shader_.variables.size(), "its variable does not exist"))
            return;
        const Variable& variable = shader_.variables[instr.variable()];
        const Value value = instr.op == Op::store_var ? shader_.source(instr, 1) : shader_.result(index_);
        // A back end's lowering may narrow the index to the width of its address register.
        const Value index = shader_.source(instr, 0);
        require(is_scalar(index, 32) || (strict_ && is_scalar(index, 16)), "its index must be one 32-bit integer");
        require(value.components() == variable.components && shader_.bit_size(value) == variable.bit_size,
                "its value does not have the variable's shape");
    }

    void check_phi(const Instr& instr) {
        const Instr& before = shader_[index_ - 1];
        const bool first = before.op == Op::loop || before.op == Op::endif || before.op == Op::endloop;
        require(first ? instr.partner() == index_ - 1 : before.op == Op::phi && instr.partner() == before.partner(),
                "it must follow a loop, endif or endloop");
    }

    void check_edge(const Instr& instr) {
        const InstrId marker = shader_.destination(index_);
        if (!require(instr.source_count == (reachable_ ? shader_.phi_count(marker) : 0),
                     "it needs a value for each phi"))
            return;
        for (uint32_t i = 0; i < instr.source_count; ++i) {
            const Instr& phi = shader_[marker + 1 + i];
            require(shader_.source(instr, i).components() == phi.components && bits_of(instr, i) == phi.bit_size,
                    "a value does not have its phi's shape");
        }
    }

    void check_control(const Instr& instr) {
        require(!strict_ || (instr.op != Op::block && instr.op != Op::leave), "blocks must have been lowered");
        if (instr.op == Op::if_ || instr.op == Op::loop || instr.op == Op::block)
            open_construct(instr);
        else if (instr.op == Op::break_ || instr.op == Op::leave)
            check_jump(instr);
        else
            close_region(instr);
    }

    void open_construct(const Instr& instr) {
        const Op closer = instr.op == Op::if_ ? Op::else_ : instr.op == Op::loop ? Op::endloop : Op::endblock;
        if (!require(instr.partner() > index_ && is_op_at(instr.partner(), closer), "it does not name its end"))
            return;
        open_.push_back({index_, instr.partner(),
                         instr.op == Op::loop ? uint32_t(open_.size() + 1)
                         : open_.empty()      ? 0
                                              : open_.back().loop});
        if (instr.op == Op::if_)
            require(instr.source_count == 1 && is_scalar(shader_.source(instr, 0), 1),
                    "its condition must be one boolean");
        else
            check_edge(instr);
    }

    void check_jump(const Instr& instr) {
        const auto target = std::lower_bound(open_.begin(), open_.end(), instr.partner(),
                                             [](const Open& open, InstrId start) { return open.start < start; });
        const bool encloses = target != open_.end() && target->start == instr.partner();
        if (!require(encloses && (instr.op == Op::leave ? shader_[target->start].op == Op::block
                                                        : target - open_.begin() + 1 == open_.back().loop),
                     "it must name the innermost loop, or a block around it"))
            return;
        if (instr.op == Op::break_)
            check_edge(instr);
        target->exited = true;
        reachable_ = false;
    }

    void close_region(const Instr& instr) {
        if (!require(!open_.empty() && open_.back().region_end == index_, "it does not end the innermost region"))
            return;
        Open& open = open_.back();
        const bool linked = instr.op == Op::else_ ? instr.partner() > index_ && is_op_at(instr.partner(), Op::endif)
                                                  : instr.partner() == open.start;
        if (!require(linked, "it does not name its partner"))
            return;
        check_edge(instr);
        open.exited = open.exited || (reachable_ && instr.op != Op::endloop);
        reachable_ = open.exited || instr.op == Op::else_;
        if (instr.op == Op::else_)
            open.region_end = instr.partner();
        else
            open_.pop_back();
    }

    const Shader& shader_;
    bool strict_;
    bool reachable_ = true;
    InstrId index_;
    std::vector<InstrId> visible_until_; // the end of the region that defines each value
    std::vector<Open> open_;
    std::optional<Violation> violation_;
};

} // namespace

std::optional<Violation> find_violation(const Shader& shader, Strictness strictness) {
    return Validator(shader, strictness).run();
}

void validate(const Shader& shader, const char* after, Strictness strictness) {
    if (const std::optional<Violation> violation = find_violation(shader, strictness))
        fail_at(shader.place(shader[violation->index].line), ErrorKind::Internal, "invalid nir after {}: %{}, {}",
                after, violation->index, violation->message);
}

} // namespace tepui::nir
