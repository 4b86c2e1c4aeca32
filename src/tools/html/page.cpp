// A page carries its own style, scripts and data, so that it works offline and can be attached to a bug report.
#include "tools/html/page.h"

namespace tepui::tools::html {

std::string escape(std::string_view text) {
    std::string out;
    for (const char c : text) {
        const char* entity = c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : nullptr;
        out += entity != nullptr ? std::string_view(entity) : std::string_view(&c, 1);
    }
    return out;
}

std::string data_element(std::string_view json) {
    std::string out = R"(<script type="application/json" id="data">)";
    // In JSON a '<' can only stand in a string, where it may be written as an escape.
    for (const char c : json)
        out += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
    return out + "</script>\n";
}

std::string page(std::string_view title, std::string_view style, std::string_view body,
                 const std::vector<std::string_view>& scripts) {
    std::string out = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)";
    out += "<title>" + escape(title) + " - tepui</title>\n<style>\n";
    out.append(asset("theme.css")).append(style);
    out += "</style>\n<header><h1>" + escape(title) + "</h1>";
    out += R"(<button id="theme" type="button">Light or dark</button></header>)";
    out.append("\n").append(body).append("<script>\n").append(asset("theme.js"));
    for (const std::string_view script : scripts)
        out += script;
    return out + "</script>\n</html>\n";
}

} // namespace tepui::tools::html
