#include "compiler/glsl/child_process.h"

#include <csignal>
#include <cstring>
#include <future>

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/tests/harness.h"

namespace tepui::test {
namespace {

using glsl::ChildProcess;

enum Behaviour : uint8_t { tell_pid, crash, spin, grow, throw_int };

ChildProcess::Message misbehave(std::span<const uint8_t> request) {
    if (request[0] == crash)
        std::raise(SIGSEGV);
    if (request[0] == throw_int)
        throw 1;
    for (std::vector<std::vector<char>> hoard; request[0] == grow || request[0] == spin; getppid())
        if (request[0] == grow)
            hoard.emplace_back(1 << 20, 1);
    const pid_t pid = getpid();
    const auto* bytes = reinterpret_cast<const uint8_t*>(&pid);
    return {bytes, bytes + sizeof pid};
}

pid_t ask(ChildProcess& child, Behaviour behaviour = tell_pid) {
    const uint8_t request[] = {behaviour};
    pid_t pid = 0;
    std::memcpy(&pid, child.call(request).data(), sizeof pid);
    return pid;
}

std::string failure_of(ChildProcess& child, Behaviour behaviour) {
    return error_of([&] { ask(child, behaviour); }).what();
}

} // namespace

TEST(ChildProcess, StaysUntilItFailsAndIsThenReplaced) {
    ChildProcess child(misbehave, {.memory_mib = 64});
    const pid_t first = ask(child);
    EXPECT_NE(first, getpid());
    EXPECT_EQ(ask(child), first);
    EXPECT_EQ(failure_of(child, crash), "glslang crashed on this shader (Segmentation fault)");
    EXPECT_EQ(failure_of(child, grow), "glslang needs more memory than the limit of 64 MiB");
    EXPECT_TRUE(failure_of(child, throw_int).starts_with("glslang crashed"));
    EXPECT_NE(ask(child), first);
}

TEST(ChildProcess, AnEndlessRunIsStopped) {
    ChildProcess child(misbehave, {.processor_milliseconds = 100});
    EXPECT_EQ(failure_of(child, spin), "glslang needs more processor time than the limit of 0.1 s");
    EXPECT_GT(ask(child), 0);
}

TEST(ChildProcess, OneThatWasKilledWhileIdleIsNotBlamedOnTheNextRequest) {
    ChildProcess child(misbehave);
    const pid_t first = ask(child);
    kill(first, SIGKILL);
    siginfo_t info;
    waitid(P_PID, first, &info, WEXITED | WNOWAIT);
    EXPECT_NE(ask(child), first);
}

TEST(ChildProcess, AForkGetsItsOwnWhichDiesWithIt) {
    ChildProcess child(misbehave);
    const pid_t ours = ask(child);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const pid_t copy = fork();
    if (copy == 0) {
        const pid_t its_child = ask(child);
        if (write(ends[1], &its_child, sizeof its_child) > 0)
            ask(child, spin);
        _exit(1);
    }
    pid_t theirs = 0;
    ASSERT_EQ(read(ends[0], &theirs, sizeof theirs), ssize_t{sizeof theirs});
    EXPECT_NE(theirs, ours);
    kill(copy, SIGKILL);
    int status = 0;
    waitpid(copy, &status, 0);
    ASSERT_EQ(waitpid(theirs, &status, 0), theirs);
    EXPECT_TRUE(WIFSIGNALED(status) || WEXITSTATUS(status) == 0) << "it ran until its time limit";
    EXPECT_EQ(ask(child), ours);
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    close(ends[0]);
    close(ends[1]);
}

TEST(ChildProcess, AnotherThreadCanCompileAndEnd) {
    const auto compile = [] { return from_opengl(Stage::Vertex, "void main() { gl_Position = gl_Vertex; }").words; };
    const Words words = std::async(std::launch::async, compile).get();
    EXPECT_EQ(compile(), words);
}

// glslang 12 crashes on this, and later versions find the mistake.
TEST(ChildProcess, ACrashOfGlslangNamesTheFile) {
    const Error error =
        error_of([] { from_opengl(Stage::Vertex, "#version 150\nvoid b() {}\nout b { vec4 v; } o;\nvoid main() {}"); });
    EXPECT_EQ(error.place().file, "test.glsl");
    EXPECT_NE(error.kind(), ErrorKind::Internal);
    EXPECT_EQ(run(kernel("", "data[0] = 3;"), {0}), Words{3});
}

} // namespace tepui::test
