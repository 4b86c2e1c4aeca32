// A GPU with one buffer, and a command stream that a test writes by hand.
#pragma once

#include <gtest/gtest.h>

#include "freedreno/device/gpu.h"
#include "freedreno/device/registers.h"
#include "runtime/worker_pool.h"
#include "util/error.h"

namespace tepui::adreno::testing {

class StreamBench : public ::testing::Test {
protected:
    using Stream = std::vector<uint32_t>;
    // The buffer lies below 4 GiB, so the high word of each address in a packet is 0.
    static constexpr uint32_t data = 0x100000, data_bytes = 0x40000;

    StreamBench() { gpu.memory.map("data", data, data_bytes); }

    static uint32_t with_parity(uint32_t value, unsigned width) { return value | (~std::popcount(value) & 1) << width; }

    void packet(uint32_t opcode, const Stream& words = {}) {
        stream.push_back(7U << 28 | with_parity(opcode, 7) << 16 | with_parity(words.size(), 15));
        stream.insert(stream.end(), words.begin(), words.end());
    }
    void write(Field first, const Stream& words) {
        stream.push_back(4U << 28 | with_parity(first.word, 19) << 8 | with_parity(words.size(), 7));
        stream.insert(stream.end(), words.begin(), words.end());
    }
    static uint32_t bits(Field field, uint32_t value = 1) { return value >> field.shift << field.low; }

    // Moves what has been written into memory, and starts a new stream.
    CommandStream finish() {
        const Stream words = std::exchange(stream, {});
        return {gpu.memory.allocate_words("stream", words).address(), uint32_t(words.size())};
    }
    void run() { gpu.run(std::array{finish()}); }
    // Empty if there is none.
    std::string fault() {
        try {
            run();
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }
    uint32_t word(uint32_t index) { return gpu.memory.load(data + 4 * index); }

    runtime::WorkerPool workers{1};
    Gpu gpu{models[0], workers};
    Stream stream;
};

} // namespace tepui::adreno::testing
