// The assembler. Each line is tried against every encoding of its opcode, shortest first, and the first that can hold
// it wins. Whether one can is decided by encoding and decoding it, so the parser needs no rules for each encoding.
#include <algorithm>
#include <cctype>
#include <map>

#include "amd/isa/dual.h"
#include "amd/isa/tables.h"
#include "amd/isa/text.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/half.h"
#include "util/text.h"

namespace tepui::rdna {
namespace {

using Tokens = std::vector<std::string>;

// Splits at blanks and commas that stand outside brackets, and drops the blanks inside them and around a colon.
Tokens tokenize(std::string_view line) {
    Tokens tokens(1);
    int depth = 0;
    bool in_bars = false;
    for (const char c : line) {
        depth += (c == '[' || c == '(') - (c == ']' || c == ')');
        in_bars ^= c == '|';
        const bool blank = c == ' ' || c == '\t';
        if ((c == ':' || c == '(') && tokens.back().empty() && tokens.size() > 1)
            tokens.pop_back();
        if (!blank && (c != ',' || depth > 0))
            tokens.back() += c;
        else if (depth <= 0 && !in_bars && !tokens.back().empty() && tokens.back().back() != ':')
            tokens.emplace_back();
    }
    if (tokens.back().empty())
        tokens.pop_back();
    return tokens;
}

bool strip(std::string_view& text, std::string_view before, std::string_view after = "") {
    if (text.size() < before.size() + after.size() || !text.starts_with(before) || !text.ends_with(after))
        return false;
    text = text.substr(before.size(), text.size() - before.size() - after.size());
    return true;
}

[[noreturn]] void reject(const char* expected, std::string_view found) {
    fail(ErrorKind::InvalidInput, "expected {}, found '{}'", expected, found.substr(0, 60));
}

int64_t number_in(std::string_view text, int64_t lowest, int64_t highest) {
    const std::optional<int64_t> value = parse_integer(text);
    if (!value || *value < lowest || *value > highest)
        reject(fmt::format("a number from {} to {}", lowest, highest).c_str(), text);
    return *value;
}

// "[a,b,...]" with `width` bits for each element.
unsigned packed_list(std::string_view text, unsigned width, unsigned& count) {
    if (!strip(text, "[", "]") || split(text, ',').size() > (width == 3 ? 8 : 4))
        reject("a short list of numbers in brackets", text);
    unsigned bits = 0;
    count = 0;
    for (const std::string_view element : split(text, ','))
        bits |= number_in(element, 0, (1 << width) - 1) << width * count++;
    return bits;
}

// The number below `count` that the printer would write as `text`.
template <typename Name>
uint16_t number_named(std::string_view text, unsigned count, Name name_of, const char* expected) {
    for (unsigned number = 0; number < count; ++number)
        if (tokenize(to_lower(name_of(number)))[0] == text)
            return number;
    reject(expected, text);
}

// "hwreg(REGISTER)" or "hwreg(REGISTER,LOWEST,WIDTH)".
uint16_t hardware_field(std::string_view text) {
    const std::vector<std::string_view> parts = split(text.substr(0, text.size() - text.ends_with(')')), ',');
    if (parts.size() != 1 && parts.size() != 3)
        reject("a hardware register, alone or with a bit and a width", text);
    const auto whole = [](uint16_t id) { return hardware_register_text(HardwareField{uint8_t(id)}.pack()); };
    HardwareField field{uint8_t(number_named(std::string(parts[0]) + ")", 64, whole, "a hardware register"))};
    if (parts.size() == 3)
        field = {field.id, uint8_t(number_in(parts[1], 0, 31)), uint8_t(number_in(parts[2], 1, 32))};
    return field.pack();
}

// "instid0(...)|instskip(...)|instid1(...)", of which any may be left out.
AluDelay alu_delay(std::string_view text) {
    const auto number_of = [](std::string_view name, std::span<const std::string_view> names) {
        return number_named(
            name, names.size(), [names](unsigned i) { return names[i]; }, "the name of a delay or a distance");
    };
    AluDelay delay;
    for (std::string_view part : split(text, '|')) {
        if (strip(part, "instid0(", ")"))
            delay.first = number_of(part, delay_names());
        else if (strip(part, "instskip(", ")"))
            delay.skip = number_of(part, skip_names());
        else if (strip(part, "instid1(", ")"))
            delay.second = number_of(part, delay_names());
        else
            reject("instid0(...), instskip(...) or instid1(...)", part);
    }
    return delay;
}

// Parses one line as one encoding, and throws if it does not fit.
class LineParser {
public:
    LineParser(Op op, Encoding encoding, const Tokens& tokens, Generation generation)
        : tokens_(tokens), op_(info(op)), generation_(generation) {
        instr_.op = op;
        instr_.encoding = encoding;
    }

    Instr parse(std::string& label) {
        set_defaults();
        parse_operands(label);
        while (next_ < tokens_.size())
            parse_modifier(take());
        if (instr_.compr)
            instr_.reg = {Reg{}, Reg{}, instr_.reg[Src0], instr_.reg[Src2]};
        check_sizes();
        if (exchanges_data(instr_, generation_))
            std::swap(instr_.reg[Src1], instr_.reg[Src2]);
        if (!is_encodable(instr_, generation_))
            fail(ErrorKind::InvalidInput, "{} cannot hold these operands and modifiers",
                 mnemonic(instr_.op, instr_.encoding, generation_));
        return instr_;
    }

private:
    std::string_view take() {
        if (next_ == tokens_.size())
            fail(ErrorKind::InvalidInput, "{} needs more operands", op_.name);
        return tokens_[next_++];
    }

    void set_defaults() {
        for (const Modifier modifier : info(instr_.encoding).modifiers()) {
            if (modifier == Modifier::DstSel || modifier == Modifier::Src0Sel || modifier == Modifier::Src1Sel)
                instr_.*syntax(modifier).member = Dword;
            if (modifier == Modifier::RowMask || modifier == Modifier::BankMask)
                instr_.*syntax(modifier).member = 15;
        }
        if (is_vop3p(instr_.encoding) && !op_.has(OpFlag::Mixed))
            instr_.op_sel_hi = 7;
        if (op_.encoding == Encoding::Vopc && op_.has(OpFlag::WritesExec))
            instr_.reg[Dst] = exec;
    }

    void parse_operands(std::string& label) {
        const Encoding encoding = instr_.encoding;
        if (encoding == Encoding::Exp)
            parse_export_target(take());
        if (sets_hardware_register(instr_.op))
            parse_simm16(label);
        const bool returns = std::find(tokens_.begin(), tokens_.end(), "glc") != tokens_.end();
        for (const Slot slot : info(encoding).operands()) {
            if (slot == Src1 && encoding == Encoding::Vop3Interp)
                parse_attribute();
            if (op_.types[slot] != Type::None && (slot != Dst || op_.unit != Unit::Vmem || !op_.is_atomic() || returns))
                parse_operand(slot, take());
        }
        if (encoding == Encoding::Scratch && sizes_[Src1] == 0 && sizes_[Src0] == 0)
            instr_.reg[Src1] = no_scratch_address;
        instr_.offen = encoding == Encoding::Scratch && sizes_[Src1] != 0 && sizes_[Src0] != 0;
        const bool simm16 = encoding == Encoding::Sop1Message || encoding == Encoding::Sopp ||
                            encoding == Encoding::Sopk || encoding == Encoding::SopkRead;
        if (simm16 && !sets_hardware_register(instr_.op))
            parse_simm16(label);
        if (encoding == Encoding::Vintrp || encoding == Encoding::VintrpMove || encoding == Encoding::Ldsdir)
            parse_attribute();
    }

    void parse_export_target(std::string_view text) {
        for (instr_.target = 0; instr_.target < 64; ++instr_.target)
            if (export_target_name(instr_.target, generation_) == text)
                return;
        reject("an export target", text);
    }

    void parse_attribute() {
        if (instr_.encoding == Encoding::VintrpMove) {
            const auto& names = interpolation_parameters;
            instr_.imm = int32_t(std::find(names.begin(), names.end(), take()) - names.begin());
        }
        std::string_view text = take();
        const size_t channel = std::string_view("xyzw").find(text.back());
        if (channel == std::string_view::npos || !strip(text, "attr", std::string{'.', text.back()}))
            reject("an attribute such as attr0.x", text);
        instr_.target = number_in(text, 0, 63);
        instr_.channel = channel;
    }

    void parse_simm16(std::string& label) {
        const bool optional = instr_.op == Op::s_endpgm || instr_.op == Op::s_barrier || instr_.op == Op::s_code_end;
        if (optional && next_ == tokens_.size())
            return;
        if (instr_.op == Op::s_waitcnt && next_ < tokens_.size() && !parse_integer(tokens_[next_]))
            return parse_wait_counts();
        const std::string_view text = take();
        if (instr_.op == Op::s_delay_alu && !parse_integer(text)) {
            std::string whole(text);
            while (next_ < tokens_.size())
                whole += take();
            instr_.imm = alu_delay(whole).pack();
        } else if (text.starts_with("hwreg(")) {
            instr_.imm = hardware_field(text);
        } else if (text.starts_with("sendmsg(")) {
            instr_.imm = number_named(
                text, 1024, [&](uint16_t imm) { return message_text(imm, generation_); }, "a message");
        } else if (op_.unit == Unit::Branch && !parse_integer(text)) {
            label = text;
        } else {
            instr_.imm = uint16_t(number_in(text, -0x8000, 0xffff));
        }
        if (instr_.op == Op::s_waitcnt && generation_ >= Generation::Rdna3)
            instr_.imm = WaitCounts::unpack_rdna3(instr_.imm).pack();
    }

    void parse_wait_counts() {
        WaitCounts counts;
        while (next_ < tokens_.size()) {
            std::string_view text = take();
            if (strip(text, "vmcnt(", ")"))
                counts.vm = number_in(text, 0, WaitCounts::max_vm);
            else if (strip(text, "expcnt(", ")"))
                counts.exp = number_in(text, 0, WaitCounts::max_exp);
            else if (strip(text, "lgkmcnt(", ")"))
                counts.lgkm = number_in(text, 0, WaitCounts::max_lgkm);
            else if (text != "&")
                reject("vmcnt(N), expcnt(N) or lgkmcnt(N)", text);
        }
        instr_.imm = counts.pack();
    }

    void parse_operand(Slot slot, std::string_view text) {
        if (text == "off") {
            instr_.reg[slot] = slot == Src1 && instr_.encoding != Encoding::Exp ? null_reg : Reg{};
            return;
        }
        if (instr_.encoding == Encoding::Exp)
            instr_.dmask |= 1 << (slot - Src0);
        if (slot == Src0 && is_mimg(instr_.encoding) && strip(text, "[", "]"))
            return parse_address_list(text);
        if (slot == Src1 && instr_.encoding == Encoding::Smem && parse_integer(text)) {
            instr_.imm = int32_t(number_in(text, -(1 << 20), (1 << 20) - 1));
            text = "null";
        }
        if (slot >= Src0) {
            const unsigned bit = 1 << (slot - Src0);
            const bool number = parse_integer(text) || parse_float(text);
            instr_.neg |= strip(text, "neg(", ")") || (!number && strip(text, "-")) ? bit : 0;
            instr_.abs |= strip(text, "|", "|") || strip(text, "abs(", ")") ? bit : 0;
            instr_.sext |= strip(text, "sext(", ")") ? bit : 0;
        }
        if (text.starts_with('v') && is_16_bit(op_.types[slot]) && !strip(text, "", ".l") && strip(text, "", ".h"))
            instr_.op_sel |= slot == Dst ? 8 : 1 << (slot - Src0);
        if (!parse_register(text, instr_.reg[slot], sizes_[slot]))
            parse_constant(slot, text);
    }

    void parse_address_list(std::string_view text) {
        const std::vector<std::string_view> names = split(text, ',');
        unsigned& count = sizes_[Src0];
        for (size_t i = 0; i < names.size(); ++i) {
            Reg reg{};
            unsigned size = 0;
            if (!parse_register(names[i], reg, size) || !is_vgpr(reg) || (size != 1 && i + 1 != names.size()) ||
                count + size > max_image_addresses)
                reject("a list of up to 13 VGPRs, which are single but for the last", text);
            for (unsigned j = 0; j < size; ++j, ++count) {
                if (count == 0)
                    instr_.reg[Src0] = reg;
                else
                    instr_.nsa[count - 1] = reg + j - first_vgpr;
            }
        }
        instr_.nsa_dwords = (names.size() + 2) / 4;
    }

    static bool parse_register(std::string_view text, Reg& reg, unsigned& size) {
        for (const NamedValue& special : special_registers()) {
            if (special.name == text) {
                reg = Reg(special.value);
                size = reg == null_reg || reg > exec_hi ? any_size : special.size;
                return true;
            }
        }
        const bool vector = strip(text, "v");
        if (!vector && !strip(text, "s"))
            return false;
        const std::vector<std::string_view> ends = strip(text, "[", "]") ? split(text, ':') : std::vector{text};
        const int64_t highest = vector ? vgpr_count - 1 : sgpr_count + 1; // a tuple may run into vcc;
        const int64_t first = number_in(ends.front(), 0, highest);
        size = number_in(ends.back(), first, highest) - first + 1;
        reg = vector ? vgpr(first) : sgpr(first);
        return true;
    }

    void parse_constant(Slot slot, std::string_view text) {
        const Type type = op_.types[slot];
        sizes_[slot] = any_size;
        for (const NamedValue& constant : float_constants()) {
            if (constant.name == text) {
                instr_.reg[slot] = Reg(constant.value);
                return;
            }
        }
        uint64_t bits = 0;
        const std::optional<double> real = parse_float(text);
        if (parse_integer(text))
            bits = number_in(text, INT32_MIN, UINT32_MAX);
        else if (real && type == Type::F64)
            bits = std::bit_cast<uint64_t>(*real);
        else if (real)
            bits = type == Type::F16 || type == Type::F16x2 ? float_to_half(float(*real)) : as_bits(float(*real));
        else
            reject("a register or a number", text);
        // Hexadecimal asks for a literal, so that the text of any instruction gives back its words.
        const bool may_inline = !text.starts_with("0x") || op_.unit == Unit::Vmem;
        if (const std::optional<Reg> constant = find_inline_constant(bits, type); constant && may_inline) {
            instr_.reg[slot] = *constant;
            return;
        }
        // The literal of a double is its upper half.
        if (type == Type::F64 && !parse_integer(text))
            bits >>= 32;
        if (has_literal(instr_) && instr_.literal != uint32_t(bits))
            fail(ErrorKind::InvalidInput, "an instruction has room for one literal only");
        instr_.reg[slot] = literal;
        instr_.literal = uint32_t(bits);
    }

    void parse_modifier(std::string_view text) {
        const size_t colon = text.find(':');
        const std::string_view name = text.substr(0, colon);
        const std::string_view value = colon == std::string_view::npos ? "" : text.substr(colon + 1);
        for (const Modifier modifier : info(instr_.encoding).modifiers()) {
            if (modifier == Modifier::Omod) {
                const auto found = std::find(output_modifiers.begin(), output_modifiers.end(), text);
                if (found != output_modifiers.end()) {
                    instr_.omod = found - output_modifiers.begin();
                    return;
                }
            } else if (syntax(modifier).name == name) {
                return parse_modifier_value(modifier, value);
            } else if (modifier == Modifier::Dpp && parse_row_control(name, value)) {
                return;
            }
        }
        reject(fmt::format("a modifier of {}", mnemonic(instr_.op, instr_.encoding, generation_)).c_str(), text);
    }

    bool parse_row_control(std::string_view name, std::string_view value) {
        for (const NamedValue& control : dpp_controls()) {
            if (control.name == name) {
                instr_.imm = control.value + (control.size > 1 ? int32_t(number_in(value, 0, 15)) : 0);
                return true;
            }
        }
        return false;
    }

    void parse_modifier_value(Modifier modifier, std::string_view value) {
        const ModifierSyntax& form = syntax(modifier);
        unsigned count = 0;
        switch (form.style) {
        case ModifierStyle::Special:
            instr_.imm = int32_t(modifier == Modifier::Dpp || modifier == Modifier::Dpp8
                                     ? packed_list(value, modifier == Modifier::Dpp ? 2 : 3, count)
                                     : number_in(value, -(1 << 20), (1 << 20) - 1));
            return;
        case ModifierStyle::Flag: instr_.*form.member = value.empty() ? 1 : number_in(value, 0, 1); return;
        case ModifierStyle::Decimal:
        case ModifierStyle::Hex: instr_.*form.member = number_in(value, 0, 255); return;
        case ModifierStyle::BitList: {
            unsigned bits = packed_list(value, 1, count);
            // The last entry of a VOP3's list belongs to the result, however many sources come before.
            if (!is_vop3p(instr_.encoding) && count == 3)
                bits = (bits & 3) | (bits & 4) << 1;
            if (!is_vop3p(instr_.encoding) && count == 2 && op_.encoding == Encoding::Vop1)
                bits = (bits & 1) | (bits & 2) << 2;
            instr_.*form.member = (instr_.*form.member & ~low_mask(count)) | bits;
            return;
        }
        case ModifierStyle::Named:
            for (size_t i = 0; i < form.values.size(); ++i) {
                const std::string name = to_lower(form.values[i]);
                if (name == value || name == "sq_rsrc_img_" + std::string(value)) {
                    instr_.*form.member = i;
                    return;
                }
            }
            reject(fmt::format("a value of {}", form.name).c_str(), value);
        }
    }

    void check_sizes() const {
        for (const Slot slot : info(instr_.encoding).operands()) {
            const unsigned wanted = operand_size(instr_, slot, 64);
            const bool is_for_wave32 = sizes_[slot] == operand_size(instr_, slot, 32);
            // LLVM names a longer run of image addresses than the instruction reads.
            const bool padded = is_mimg(instr_.encoding) && slot == Src0 && !instr_.nsa_dwords && sizes_[slot] > wanted;
            if (sizes_[slot] != wanted && sizes_[slot] != any_size && !is_for_wave32 && !padded && !instr_.compr)
                fail(ErrorKind::InvalidInput, "an operand of {} covers {} registers where {} are needed", op_.name,
                     sizes_[slot], wanted);
        }
    }

    static constexpr unsigned any_size = 1000;
    const Tokens& tokens_;
    const OpInfo& op_;
    Generation generation_;
    size_t next_ = 1;
    Instr instr_;
    std::array<unsigned, SlotCount> sizes_{};
};

class Assembler {
public:
    explicit Assembler(Generation generation) : generation_(generation) {
        for (const Form form : all_forms(generation)) {
            const auto encoding = Encoding(form.key >> 10);
            const std::string name = op_name(form.op, generation);
            forms_[name].push_back(form);
            if (*info(encoding).suffix != 0)
                forms_[name + info(encoding).suffix].push_back(form);
        }
        const auto rank = [](Form form) {
            const auto encoding = Encoding(form.key >> 10);
            return encoding == info(form.op).encoding ? 0 : is_plain_vop3(encoding) ? 1 : 2;
        };
        for (auto& [name, forms] : forms_)
            std::ranges::stable_sort(forms, {}, rank);
        // Its halves are written instead.
        forms_.erase(info(Op::v_dual).name);
    }

    void add_line(std::string_view line, uint32_t number) {
        const std::string lower = to_lower(trim(line.substr(0, std::min(line.find(';'), line.find("//")))));
        std::string_view text = lower;
        const size_t colon = text.find(':');
        if (colon != std::string_view::npos && split_words(text.substr(0, colon)).size() == 1) {
            if (!labels_.emplace(trim(text.substr(0, colon)), words_.size()).second)
                reject("a label that is new", text.substr(0, colon));
            text = text.substr(colon + 1);
        }
        const Tokens tokens = tokenize(text);
        if (tokens.empty())
            return;
        std::string label;
        const bool is_dual = traits(generation_).has_dual_issue && tokens[0].starts_with("v_dual_");
        encode(is_dual ? parse_dual(text) : parse_instruction(tokens, label), words_, generation_);
        if (!label.empty())
            branches_.push_back({label, uint32_t(words_.size()), number});
    }

    std::vector<uint32_t> finish() {
        for (const Branch& branch : branches_) {
            const auto target = labels_.find(branch.label);
            if (target == labels_.end())
                fail_at({"", branch.line}, ErrorKind::InvalidInput, "there is no label '{}'", branch.label);
            const int64_t distance = int64_t(target->second) - branch.end;
            if (distance != int16_t(distance))
                fail_at({"", branch.line}, ErrorKind::Limit, "a branch reaches 32767 dwords at most");
            words_[branch.end - 1] |= uint16_t(distance);
        }
        return std::move(words_);
    }

private:
    struct Branch {
        std::string label;
        uint32_t end, line;
    };

    static bool is_plain_vop3(Encoding encoding) { return is_vop3(encoding) && info(encoding).dwords == 2; }

    Instr parse_dual_half(std::string_view text) const {
        text = trim(text);
        if (!strip(text, "v_dual_"))
            reject("the other half of a dual instruction", text);
        std::string no_label;
        return parse_instruction(tokenize(fmt::format("v_{}{}", text, text.starts_with("cndmask") ? ", vcc_lo" : "")),
                                 no_label);
    }

    Instr parse_dual(std::string_view text) const {
        const size_t middle = text.find("::");
        if (middle == std::string_view::npos)
            reject("two operations with '::' between them", text);
        const Instr first = parse_dual_half(text.substr(0, middle)), second = parse_dual_half(text.substr(middle + 2));
        if (const char* conflict = find_dual_conflict(first, second))
            fail(ErrorKind::InvalidInput, "{}", conflict);
        return join_dual(first, second);
    }

    // If no encoding fits, the complaint of the long one is the most useful, since it holds the most.
    Instr parse_instruction(const Tokens& tokens, std::string& label) const {
        const auto found = forms_.find(tokens[0]);
        if (found == forms_.end())
            reject(fmt::format("an {} instruction", traits(generation_).name).c_str(), tokens[0]);
        std::string complaint;
        for (const Form form : found->second) {
            const auto encoding = Encoding(form.key >> 10);
            try {
                return LineParser(form.op, encoding, tokens, generation_).parse(label);
            } catch (const Error& error) {
                if (complaint.empty() || is_plain_vop3(encoding))
                    complaint = error.what();
            }
        }
        fail(ErrorKind::InvalidInput, "{}", complaint);
    }

    Generation generation_;
    std::map<std::string, std::vector<Form>> forms_;
    std::map<std::string, size_t> labels_;
    std::vector<Branch> branches_;
    std::vector<uint32_t> words_;
};

} // namespace

std::vector<uint32_t> assemble(std::string_view text, Generation generation) {
    const std::string clean = normalize_text(text);
    Assembler assembler(generation);
    uint32_t number = 0;
    for (const std::string_view line : split(clean, '\n')) {
        try {
            assembler.add_line(line, ++number);
        } catch (const Error& error) {
            throw Error(error.kind(), error.what(), {"", number});
        }
    }
    return assembler.finish();
}

} // namespace tepui::rdna
