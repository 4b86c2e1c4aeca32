#include "vulkan/config.h"

#include <exception>
#include <map>
#include <memory>

#include <expat.h>

#include "api/stress.h"
#include "util/error.h"
#include "util/text.h"

namespace tepui::vk {
namespace {

constexpr std::string_view config_version = "1";

void apply_option(Settings& settings, const std::string& name, const std::string& value) {
    const std::optional<int64_t> number = parse_integer(value);
    const auto require = [&](bool valid, const char* expected) {
        if (!valid)
            fail(ErrorKind::InvalidInput, "option '{}' must be {}, not '{}'", name, expected, value);
    };
    if (name == "stress") {
        settings.stress = to_lower(value);
        parse_stress_modes(settings.stress);
    } else if (name == "dump_dir") {
        settings.dump_dir = value;
    } else if (name == "wave_size") {
        const int64_t size = number.value_or(-1);
        require(size == 0 || size == 32 || size == 64, "0, 32 or 64");
        settings.wave_size = uint32_t(size);
    } else if (name == "step_limit") {
        require(number > 0, "a positive number");
        settings.step_limit = uint64_t(number.value_or(0));
    } else if (name == "validate" || name == "trap_undefined") {
        require(to_lower(value) == "true" || to_lower(value) == "false", "true or false");
        (name == "validate" ? settings.validate : settings.trap_undefined) = to_lower(value) == "true";
    } else {
        fail(ErrorKind::InvalidInput,
             "unknown option '{}'; there are: stress, dump_dir, wave_size, step_limit, trap_undefined, validate", name);
    }
}

class ConfigReader {
public:
    std::vector<Config::Rule> read(std::string_view xml, const std::string& path) {
        const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
        if (!parser)
            throw std::bad_alloc();
        parser_ = parser.get();
        path_ = path;
        XML_SetUserData(parser_, this);
        XML_SetElementHandler(parser_, on_start, on_end);
        if (XML_Parse(parser_, xml.data(), int(xml.size()), XML_TRUE) == XML_STATUS_OK)
            return std::move(rules_);
        if (mistake_)
            std::rethrow_exception(mistake_);
        fail_at(place(), ErrorKind::InvalidInput, "{}", XML_ErrorString(XML_GetErrorCode(parser_)));
    }

private:
    struct Element {
        std::string name;
        ConfigScope scope;
        bool ours = true; // not within another driver's <device>
    };

    Place place() const { return {path_, uint32_t(XML_GetCurrentLineNumber(parser_))}; }

    // An exception may not pass through expat.
    static void on_start(void* self, const char* name, const char** attributes) {
        auto& reader = *static_cast<ConfigReader*>(self);
        try {
            reader.open(name, attributes);
        } catch (const std::exception& error) {
            reader.mistake_ = std::make_exception_ptr(Error(ErrorKind::InvalidInput, error.what(), reader.place()));
            XML_StopParser(reader.parser_, XML_FALSE);
        }
    }

    static void on_end(void* self, const char*) {
        auto& reader = *static_cast<ConfigReader*>(self);
        if (!reader.mistake_)
            reader.open_.pop_back();
    }

    std::string take(const char* attribute, bool required = false) {
        const auto node = attributes_.extract(attribute);
        if (node.empty() && required)
            fail(ErrorKind::InvalidInput, "<{}> needs the attribute '{}'", open_.back().name, attribute);
        return node.empty() ? "" : std::string(trim(node.mapped()));
    }

    void open(const std::string& name, const char** attributes) {
        const std::string parent = open_.back().name;
        open_.push_back({name, open_.back().scope, open_.back().ours});
        attributes_.clear();
        for (; *attributes != nullptr; attributes += 2)
            attributes_.emplace(attributes[0], attributes[1]);
        if (open_.back().ours)
            read_element(open_.back(), parent);
        if (open_.back().ours && !attributes_.empty())
            fail(ErrorKind::InvalidInput, "<{}> has no attribute '{}'", name, attributes_.begin()->first);
    }

    void read_element(Element& element, const std::string& parent) {
        const bool in_device = parent == "device" || parent == "application" || parent == "shader";
        if (element.name == "driconf" && parent.empty()) {
            if (const std::string version = take("version"); !version.empty() && version != config_version)
                fail(ErrorKind::InvalidInput, "this release reads version {}, not '{}'", config_version.data(),
                     version);
        } else if (element.name == "device" && parent == "driconf") {
            const std::string driver = take("driver");
            element.ours = driver.empty() || driver == "tepui";
            element.scope.target = to_lower(take("target"));
        } else if (element.name == "application" && parent == "device") {
            take("name");
            element.scope.executable = take("executable");
            element.scope.application_name = take("application_name");
        } else if (element.name == "shader" && in_device && parent != "shader") {
            element.scope.shader_hash = to_lower(take("hash", true));
        } else if (element.name == "option" && in_device) {
            const Config::Rule& rule =
                rules_.emplace_back(Config::Rule{element.scope, to_lower(take("name", true)), take("value", true)});
            Settings trial;
            apply_option(trial, rule.name, rule.value);
        } else {
            fail(ErrorKind::InvalidInput,
                 "<{}> does not belong here; the nesting is driconf, device, application, shader, option",
                 element.name);
        }
    }

    XML_Parser parser_ = nullptr;
    std::string path_;
    std::vector<Element> open_{1};
    std::map<std::string, std::string> attributes_;
    std::vector<Config::Rule> rules_;
    std::exception_ptr mistake_;
};

} // namespace

Config::Config(std::string_view xml, const std::string& path) : rules_(ConfigReader().read(xml, path)) {}

Settings Config::settings_for(const ConfigScope& scope) const {
    Settings settings;
    for (const Rule& rule : rules_) {
        const auto matches = [&](std::string ConfigScope::*member) {
            return (rule.scope.*member).empty() || rule.scope.*member == scope.*member;
        };
        if (matches(&ConfigScope::target) && matches(&ConfigScope::executable) &&
            matches(&ConfigScope::application_name) && matches(&ConfigScope::shader_hash))
            apply_option(settings, rule.name, rule.value);
    }
    return settings;
}

} // namespace tepui::vk
