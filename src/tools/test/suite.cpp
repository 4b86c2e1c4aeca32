// A suite is TOML. An unknown key is an error, since a misspelt `baseline` or `skips` would otherwise change what
// passes.
#include "tools/test/suite.h"

#include <optional>
#include <set>
#include <string_view>

#include <toml++/toml.h>

#include "util/file.h"

namespace tepui::tools {
namespace {

Place toml_place(const std::string& path, const toml::source_region& region) {
    return {path, region.begin.line, region.begin.column};
}

// Reads typed keys, and remembers them so that a misspelt one is not passed over.
class TableReader {
public:
    TableReader(const std::string& path, const toml::table& table) : path_(path), table_(table) {}

    template <typename T>
    void read(const char* key, T& out, const char* expected) {
        if (const toml::node* node = find(key))
            out = value<T>(*node, key, expected);
    }

    void read(const char* key, std::string& out) { read(key, out, "a string"); }

    void read(const char* key, std::vector<std::string>& out) {
        if (const toml::node* node = find(key)) {
            require(node->is_array(), *node, key, "an array of strings");
            for (const toml::node& element : *node->as_array())
                out.push_back(value<std::string>(element, key, "an array of strings"));
        }
    }

    void read(const char* key, std::vector<std::pair<std::string, std::string>>& out) {
        if (const toml::node* node = find(key)) {
            require(node->is_table(), *node, key, "a table of strings");
            for (const auto& [name, element] : *node->as_table())
                out.emplace_back(name.str(), value<std::string>(element, key, "a table of strings"));
        }
    }

    std::vector<const toml::table*> tables(const char* key) {
        std::vector<const toml::table*> out;
        if (const toml::node* node = find(key)) {
            require(node->is_array_of_tables(), *node, key, "written in double brackets");
            for (const toml::node& element : *node->as_array())
                out.push_back(element.as_table());
        }
        return out;
    }

    void refuse_other_keys() const {
        for (const auto& [key, node] : table_)
            if (!known_.contains(key.str()))
                fail_at(toml_place(path_, key.source()), ErrorKind::InvalidInput, "unknown key '{}'", key.data());
    }

private:
    const toml::node* find(const char* key) {
        known_.insert(key);
        return table_.get(key);
    }

    void require(bool holds, const toml::node& node, const char* key, const char* expected) const {
        if (!holds)
            fail_at(toml_place(path_, node.source()), ErrorKind::InvalidInput, "'{}' must be {}", key, expected);
    }

    template <typename T>
    T value(const toml::node& node, const char* key, const char* expected) const {
        const std::optional<T> result = node.value<T>();
        require(result.has_value(), node, key, expected);
        return result.value_or(T());
    }

    const std::string& path_;
    const toml::table& table_;
    std::set<std::string_view> known_;
};

SuiteTable read_suite_table(const std::string& path, const toml::table& source, bool piglit) {
    SuiteTable table{toml_place(path, source.source())};
    TableReader reader(path, source);
    reader.read("prefix", table.prefix);
    reader.read("baseline", table.baseline);
    reader.read("skips", table.skips);
    reader.read("flakes", table.flakes);
    reader.read("include", table.include);
    reader.read("fraction", table.fraction, "a count");
    reader.read("fraction_start", table.fraction_start, "a count");
    reader.read("timeout", table.timeout, "a number of seconds");
    reader.read("env", table.env);
    std::string profile;
    if (piglit) {
        bool isolated = false;
        reader.read("piglit_folder", table.piglit_folder);
        reader.read("profile", profile);
        reader.read("process_isolation", isolated, "true or false");
        table.tests_per_group = isolated;
    } else {
        reader.read("deqp", table.deqp);
        reader.read("caselists", table.caselists);
        reader.read("deqp_args", table.deqp_args);
        reader.read("tests_per_group", table.tests_per_group, "a count");
        reader.read("renderer_check", table.renderer_check);
        reader.read("version_check", table.version_check);
    }
    reader.refuse_other_keys();
    if (piglit && (table.piglit_folder.empty() || profile != "shader"))
        fail_at(table.place, ErrorKind::InvalidInput, "[[piglit]] needs piglit_folder, and profile = \"shader\"");
    if (!piglit && (table.deqp.empty() || table.caselists.empty()))
        fail_at(table.place, ErrorKind::InvalidInput, "[[deqp]] needs deqp and caselists");
    if (table.fraction == 0 || table.fraction_start == 0 || !(table.timeout >= 0))
        fail_at(table.place, ErrorKind::InvalidInput, "fraction, fraction_start and timeout must be positive");
    return table;
}

} // namespace

std::vector<SuiteTable> read_suite(const std::string& path) {
    toml::table document;
    try {
        document = toml::parse(read_text_file(path));
    } catch (const toml::parse_error& error) {
        fail_at(toml_place(path, error.source()), ErrorKind::InvalidInput, "{}", error.what());
    }
    TableReader reader(path, document);
    std::vector<SuiteTable> tables;
    for (const bool piglit : {false, true})
        for (const toml::table* table : reader.tables(piglit ? "piglit" : "deqp"))
            tables.push_back(read_suite_table(path, *table, piglit));
    reader.refuse_other_keys();
    if (tables.empty())
        fail_at({path}, ErrorKind::InvalidInput, "the suite has no [[deqp]] or [[piglit]] table");
    return tables;
}

} // namespace tepui::tools
