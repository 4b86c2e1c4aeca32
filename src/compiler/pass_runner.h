// Runs passes by name, so that the program can be shown after any of them: `--print-after`, and the pass tests.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "compiler/options.h"

namespace tepui {

class PassObserver {
public:
    virtual ~PassObserver() = default;

    // Asked after every pass. The program is printed only for those that are wanted.
    virtual bool wants(std::string_view pass) = 0;
    virtual void show(std::string_view pass, Stage stage, const std::string& program) = 0;
    // Called when a pipeline has been compiled.
    virtual void finish() {}
};

// For the passes over one form of a shader, such as its nir or its machine code. `print` gives that form as text:
//
//     const PassRunner passes(options, stage, [&] { return print(code); });
//     passes.run("insert-waits", insert_waits, code);
template <typename Print>
class PassRunner {
public:
    PassRunner(const CompileOptions& options, Stage stage, Print print)
        : observer_(options.observer.get()), stage_(stage), print_(std::move(print)) {}

    // Calls pass(arguments...), and returns what that does.
    template <typename Pass, typename... Arguments>
    auto run(std::string_view name, Pass&& pass, Arguments&&... arguments) const {
        if constexpr (std::is_void_v<std::invoke_result_t<Pass, Arguments...>>) {
            std::invoke(pass, std::forward<Arguments>(arguments)...);
            after(name);
        } else {
            auto result = std::invoke(pass, std::forward<Arguments>(arguments)...);
            after(name);
            return result;
        }
    }

    // For a pass that has run by itself, such as the one that made this form.
    void after(std::string_view name) const {
        if (observer_ != nullptr && observer_->wants(name))
            observer_->show(name, stage_, print_());
    }

private:
    PassObserver* observer_;
    Stage stage_;
    Print print_;
};

} // namespace tepui
