// `tepui targets`: each chip's description, as JSON or as the Markdown tables that the manual shows.
#include <memory>

#include <nlohmann/json.hpp>

#include "api/compile.h"
#include "tools/commands.h"
#include "util/print.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

using ChipJson = nlohmann::ordered_json;

ChipJson describe_limits(const ChipLimits& limits) {
    const auto limit = [](uint32_t most) { return most == no_limit ? ChipJson() : ChipJson(most); };
    return {{"workgroup_invocations", limit(limits.workgroup_invocations)},
            {"workgroup_side", limit(limits.workgroup_side)},
            {"shared_bytes", limit(limits.shared_bytes)},
            {"attributes", limit(limits.attributes)},
            {"geometry_input_components", limit(limits.geometry_input_components)},
            {"geometry_vertices", limit(limits.geometry_vertices)},
            {"geometry_invocations", limit(limits.geometry_invocations)},
            {"varying_components", limit(limits.varying_components)},
            {"color_targets", limit(limits.color_targets)},
            {"patch_vertices", limit(limits.patch_vertices)},
            {"tess_vertex_components", limit(limits.tess_vertex_components)},
            {"tess_patch_components", limit(limits.tess_patch_components)},
            {"feedback_components", limit(limits.feedback_components)},
            {"views", limit(limits.views)}};
}

ChipJson describe_features(FeatureSet features) {
    ChipJson names = ChipJson::array();
    for (unsigned i = 0; i < feature_count; ++i)
        if (features.has(ShaderFeature(i)))
            names.push_back(feature_name(ShaderFeature(i)));
    return names;
}

ChipJson describe_vulkan_driver(const VulkanDriver& driver) {
    return {{"driver", driver.name},
            {"shared_bytes", driver.shared_bytes},
            {"push_constant_bytes", driver.push_constant_bytes},
            {"storage_buffer_bytes", driver.storage_buffer_bytes},
            {"missing_features", describe_features(FeatureSet::all() - driver.offers)}};
}

ChipJson describe_chip(const Chip& chip) {
    ChipJson stages = ChipJson::array(), files = ChipJson::array(), sizes = ChipJson::array();
    for (const Stage stage : chip.stages)
        stages.push_back(stage_name(stage));
    for (const RegisterFile& file : chip.register_files)
        files.push_back(
            {{"name", file.name}, {"registers", file.registers}, {"bits", file.bits}, {"scalar", file.scalar}});
    for (const uint32_t size : {chip.features.subgroup_size, chip.features.other_subgroup_size})
        if (size != 0)
            sizes.push_back(size);
    return {{"name", chip.name},
            {"hardware", chip.hardware},
            {"family", family_name(chip.family)},
            {"generation", chip.generation},
            {"stages", stages},
            {"subgroup_sizes", sizes},
            {"register_files", files},
            {"limits", describe_limits(chip.limits)},
            {"features", describe_features(chip.compiles)},
            {"mesa_features", describe_features(chip.mesa_offers())},
            {"vulkan", chip.vulkan ? describe_vulkan_driver(*chip.vulkan) : ChipJson()}};
}

std::string table_cell(const ChipJson& value) {
    if (value.empty())
        return "-";
    if (value.is_object()) // a register file
        return table_cell(value["registers"]) + " " + table_cell(value["name"]);
    if (!value.is_array())
        return value.is_string() ? value.get<std::string>() : value.dump();
    std::vector<std::string> parts;
    for (const ChipJson& element : value)
        parts.push_back(table_cell(element));
    return join(parts, ", ");
}

// The first row is the heading.
void print_markdown_table(const std::vector<std::vector<std::string>>& rows) {
    for (const std::vector<std::string>& row : rows) {
        print_out("| {} |\n", join(row, " | "));
        if (&row == &rows.front())
            print_out("|{}|\n", join(std::vector<std::string>(row.size(), "---"), "|"));
    }
}

// One part of the descriptions, with a column for each chip that has anything in it.
void print_part(const ChipJson& chips, const char* part, const char* title) {
    std::vector<std::vector<std::string>> rows{{title}};
    for (const ChipJson& chip : chips) {
        if (std::all_of(chip[part].begin(), chip[part].end(), [](const ChipJson& value) { return value.is_null(); }))
            continue;
        rows[0].push_back("`" + table_cell(chip["name"]) + "`");
        size_t row = 0;
        for (const auto& item : chip[part].items()) {
            if (item.value().is_array()) // features have a table of their own
                continue;
            if (++row == rows.size()) {
                rows.push_back({item.key()});
                std::replace(rows[row][0].begin(), rows[row][0].end(), '_', ' ');
            }
            rows[row].push_back(table_cell(item.value()));
        }
    }
    if (rows.size() == 1)
        return;
    print_out("\n");
    print_markdown_table(rows);
}

const char* feature_cell(const Chip& chip, ShaderFeature feature) {
    if (chip.mesa_offers().has(feature))
        return chip.compiles.has(feature) ? "yes" : "only Mesa";
    return chip.compiles.has(feature) ? "only tepui" : "-";
}

void print_features() {
    std::vector<std::vector<std::string>> rows{{"Feature"}};
    for (const Backend* backend : backends())
        rows[0].push_back(fmt::format("`{}`", backend->chip().name));
    for (unsigned i = 0; i < feature_count; ++i) {
        rows.push_back({feature_name(ShaderFeature(i))});
        for (const Backend* backend : backends())
            rows.back().emplace_back(feature_cell(backend->chip(), ShaderFeature(i)));
    }
    print_out("\n");
    print_markdown_table(rows);
}

int print_targets(bool json) {
    ChipJson chips = ChipJson::array();
    for (const Backend* backend : backends())
        chips.push_back(describe_chip(backend->chip()));
    if (json) {
        print_out("{}\n", ChipJson{{"version", 1}, {"targets", chips}}.dump(2));
        return exit_success;
    }
    std::vector<std::vector<std::string>> rows{{"Target", "Hardware", "Stages", "Subgroup sizes", "Registers"}};
    for (const ChipJson& chip : chips)
        rows.push_back({"`" + table_cell(chip["name"]) + "`", table_cell(chip["hardware"]), table_cell(chip["stages"]),
                        table_cell(chip["subgroup_sizes"]), table_cell(chip["register_files"])});
    print_markdown_table(rows);
    print_part(chips, "limits", "Refused above");
    print_part(chips, "vulkan", "Mesa's Vulkan driver");
    print_features();
    return exit_success;
}

} // namespace

void add_targets_command(Command& program) {
    Command command =
        program.subcommand("targets", "Print the targets, with their stages, registers, limits and features");
    const auto json = std::make_shared<bool>();
    command.flag("--json", *json, "Print JSON");
    command.action([json] { return print_targets(*json); });
}

} // namespace tepui::tools
