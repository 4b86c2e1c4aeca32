// Reads a job's JSON and maps its memory. Every value keeps its path in the document, so that an error can say which
// member is wrong.
#include "tools/machine/job.h"

#include <algorithm>
#include <filesystem>

#include <nlohmann/json.hpp>

#include "util/error.h"
#include "util/file.h"
#include "util/text.h"

namespace tepui::tools {

struct JobValue::Node {
    std::shared_ptr<const nlohmann::json> json;
    std::string path;
};

namespace {

JobValue job_child(const JobValue::Node& parent, const nlohmann::json& json, std::string path) {
    return JobValue(std::make_shared<JobValue::Node>(JobValue::Node{{parent.json, &json}, std::move(path)}));
}

JobValue parse_job_file(const std::string& path) {
    const std::string text = read_text_file(path);
    try {
        auto json = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text));
        return JobValue(std::make_shared<JobValue::Node>(JobValue::Node{std::move(json), ""}));
    } catch (const nlohmann::json::exception& error) {
        const std::string_view what = error.what();
        fail(ErrorKind::InvalidInput, "not JSON: {}", what.substr(what.find(' ') + 1));
    }
}

std::vector<uint8_t> read_beside(const std::string& job_path, const JobValue& file) {
    return read_file(std::filesystem::path(job_path).parent_path() / file.text());
}

runtime::Region& map_job_region(const std::string& job_path, const JobValue& region, runtime::Memory& memory) {
    const char* words_member = region.has("dwords") ? "dwords" : "words";
    const char* init_member = region.has("fill") ? "fill" : "init";
    const std::string init = region.has(init_member)    ? region[init_member].text()
                             : region.has(words_member) ? "words"
                                                        : "file";
    std::vector<uint8_t> content;
    if (init == "file") {
        content = read_beside(job_path, region["file"]);
    } else if (init == "words") {
        const std::vector<uint32_t> words = region[words_member].words();
        const auto* bytes = reinterpret_cast<const uint8_t*>(words.data());
        content.assign(bytes, bytes + words.size() * 4);
    } else if (init != "zero" && init != "undefined") {
        region[init_member].refuse("must be file, words, zero or undefined");
    }
    const uint64_t size = region["size"].u64();
    if (content.size() > size)
        region.refuse(fmt::format("its content has {} bytes, which is more than its size", content.size()));
    runtime::Region& mapped = memory.map(region["name"].text(), region["address"].u64(), size,
                                         init == "undefined" ? runtime::Fill::Undefined : runtime::Fill::Zero);
    std::copy(content.begin(), content.end(), mapped.bytes().begin());
    return mapped;
}

void load_job_code(const std::string& path, const JobValue& code, Job& job) {
    job.code = read_beside(path, code["file"]);
    if (job.code.size() != code["size"].u64())
        code["size"].refuse(fmt::format("the code file has {} bytes", job.code.size()));
    job.code_address = code["address"].u64();
    runtime::Region& region = job.memory.map("code", job.code_address, job.code.size());
    std::copy(job.code.begin(), job.code.end(), region.bytes().begin());
    region.read_only = true;
}

void load_job_expectation(const std::string& path, Job& job) {
    const JobValue expected = job.root["expected"];
    if (!job.output)
        expected["region"].refuse("no region has that name");
    job.expected = read_beside(path, expected["file"]);
    if (job.expected.empty() || job.expected.size() > job.output->size() || job.expected.size() % 4 != 0)
        expected["file"].refuse(fmt::format("{} bytes are not whole words that fit the region", job.expected.size()));
    const std::string type = expected["type"].text();
    if (type != "uint" && type != "float")
        expected["type"].refuse("must be uint or float");
    job.compare_as_floats = type == "float";
}

} // namespace

void JobValue::refuse(const std::string& complaint) const {
    fail(ErrorKind::InvalidInput, "{}: {}", node_->path.empty() ? "the job" : node_->path, complaint);
}

bool JobValue::has(const std::string& member) const {
    return node_->json->contains(member);
}

JobValue JobValue::operator[](const std::string& member) const {
    if (!has(member))
        refuse("expected an object with the member '" + member + "'");
    return job_child(*node_, node_->json->at(member), node_->path.empty() ? member : node_->path + "." + member);
}

std::vector<JobValue> JobValue::items() const {
    if (!node_->json->is_array())
        refuse("expected an array");
    std::vector<JobValue> values;
    for (const nlohmann::json& item : *node_->json)
        values.push_back(job_child(*node_, item, fmt::format("{}[{}]", node_->path, values.size())));
    return values;
}

bool JobValue::is_null() const {
    return node_->json->is_null();
}

bool JobValue::boolean() const {
    if (!node_->json->is_boolean())
        refuse("expected true or false");
    return node_->json->get<bool>();
}

uint64_t JobValue::u64() const {
    if (node_->json->is_string())
        if (const int64_t number = parse_integer(text()).value_or(-1); number >= 0)
            return number;
    if (!node_->json->is_number_unsigned())
        refuse("expected a whole number that is not negative");
    return node_->json->get<uint64_t>();
}

uint32_t JobValue::u32() const {
    if (u64() > UINT32_MAX)
        refuse("does not fit in 32 bits");
    return uint32_t(u64());
}

std::vector<uint32_t> JobValue::words() const {
    std::vector<uint32_t> values;
    for (const JobValue& item : items())
        values.push_back(item.u32());
    return values;
}

std::array<uint32_t, 3> JobValue::xyz() const {
    const std::vector<uint32_t> values = words();
    if (values.size() != 3)
        refuse("expected three numbers");
    return {values[0], values[1], values[2]};
}

std::string JobValue::text() const {
    if (!node_->json->is_string())
        refuse("expected a string");
    return node_->json->get<std::string>();
}

void load_job(const std::string& path, Job& job) {
    job.root = parse_job_file(path);
    // RDNA2's jobs have their launch state at the top, and their code among the regions.
    const bool flat = job.root.has("sgprs");
    job.target = flat ? "gfx1030" : job.root["gpu"].text();
    job.launch = flat ? job.root : job.root["launch"];
    job.workgroups = job.root["workgroups"].xyz();
    job.local_size = job.root[flat ? "workgroup_size" : "local_size"].xyz();
    if (!flat)
        load_job_code(path, job.root["code"], job);
    const std::string output_name = job.root["expected"]["region"].text();
    for (const JobValue& region : job.root[flat ? "memory" : "regions"].items())
        if (flat && region["address"].u64() == job.root["entry"].u64())
            load_job_code(path, region, job);
        else if (const runtime::Region& mapped = map_job_region(path, region, job.memory); mapped.name() == output_name)
            job.output = &mapped;
    load_job_expectation(path, job);
}

} // namespace tepui::tools
