// `tepui exec --profile`: the shaders of a recording, each with what `explain` finds in its source.
#pragma once

#include "tools/explain/print.h"
#include "tools/profile/recording.h"

namespace tepui::tools {

struct ProfileRow {
    const ShaderRuns& runs;
    std::optional<size_t> findings; // in Profile::report
    std::string trouble; // why a shader with a source has none
};

struct Profile {
    const Recording& recording;
    const Backend& backend;
    std::vector<ProfileRow> rows; // for each shader of the recording
    ExplainReport report;

    Profile(const Recording& recording, const Backend& backend);
};

// How the run went, for the top of the page.
struct ProfileHeading {
    std::string command;
    std::string compiler;
    std::string warning; // if it did not end well
};

// profile_page.cpp
std::string profile_html(const Profile& profile, const ProfileHeading& heading);

} // namespace tepui::tools
