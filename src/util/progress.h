// A line on the terminal that counts long work off. Where stderr is not a terminal, it prints nothing.
#pragma once

#include <chrono>
#include <string>

#include <unistd.h>

#include "util/print.h"

namespace tepui {

class Progress {
public:
    // A `total` of 0 is one that is not known.
    Progress(std::string title, size_t total) : title_(std::move(title)), total_(total) {}
    Progress(const Progress&) = delete;
    ~Progress() { clear(); }

    // Counts one item as done. `note` follows the count, as in "3 failed".
    void advance(std::string_view note = {}) {
        using namespace std::chrono_literals;
        ++done_;
        const auto now = std::chrono::steady_clock::now();
        if (!is_on_terminal_ || (is_shown_ && now - drawn_ < 100ms))
            return;
        drawn_ = now;
        is_shown_ = true;
        const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - start_).count();
        // The cursor goes back to the start, so that the next line replaces this one.
        std::fputs(fmt::format("\033[K{}: {}{}{}{}, {}:{:02}\r", title_, done_,
                               total_ == 0 ? "" : fmt::format("/{} ({}%)", total_, 100 * done_ / total_),
                               note.empty() ? "" : ", ", note, seconds / 60, seconds % 60)
                       .c_str(),
                   stderr);
    }

    // Call this before printing anything else. The line comes back with the next item.
    void clear() {
        if (is_shown_)
            std::fputs("\033[K", stderr);
        is_shown_ = false;
    }

private:
    std::string title_;
    size_t total_, done_ = 0;
    bool is_on_terminal_ = isatty(STDERR_FILENO) != 0, is_shown_ = false;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now(), drawn_;
};

} // namespace tepui
