// The VPM (vertex pipe memory) of one vertex or geometry thread, through which attributes come in and shaded vertices
// go out. It is a list of rows, each with one word for each lane.
#pragma once

#include <cstdint>
#include <vector>

#include "broadcom/simulator/value.h"

namespace tepui::qpu {

// A vertex in a geometry shader's output.
struct EmittedVertex {
    uint32_t first_row = 0;
    uint8_t rows = 0;
    uint8_t layer = 0;
    bool starts_strip = false;
};

class Vpm {
public:
    // The thread's segment. Inputs and outputs share it, so a store destroys the input in its row.
    std::vector<Value> rows;
    // What ldvpmg_in reads in a geometry shader: rows_per_vertex rows for each input vertex in turn.
    std::vector<Value> vertex_rows;
    uint32_t rows_per_vertex = 0;

    // Makes `count` rows. Unless they are to be `undefined`, whatever nothing writes reads as zero.
    void reset(uint32_t count, bool undefined = true);
    // For a geometry shader, after reset(): makes room for the vertices of each lane's primitive.
    void reset_vertices(uint32_t vertex_count, uint32_t rows_each);

    // The fixed-function side, before the thread runs.
    void set_input(uint32_t row, unsigned lane, uint32_t word) { set_lane(rows[row], lane, word); }
    void set_input_vertex(unsigned vertex, unsigned lane, const uint32_t* words);
    // And after it: copies `count` rows of one lane. It is a fault if one is undefined or outside the segment.
    void read_output(uint32_t first_row, uint32_t count, unsigned lane, uint32_t* words) const;
    // Decodes the headers that a geometry shader has written, and checks them against each other.
    void read_headers(unsigned lane, std::vector<EmittedVertex>& vertices) const;

    // With `same_row`, as for ldvpmv and stvpmv, all lanes must name one row.
    void load(const Value& row, bool same_row, LaneMask lanes, Value& result) const;
    void store(const Value& row, bool same_row, const Value& data, LaneMask lanes);
    void gather(const Value& row, const Value& vertex, Value& result) const;

    // 3.3 has none of those operations. It reads and writes consecutive rows as streams, which vpmsetup starts.
    void set_up_stream(uint32_t word);
    void read_stream(Value& result);
    void write_stream(const Value& data, LaneMask lanes);

    void wait() { has_unwaited_writes_ = false; }
    void check_finished(bool needs_wait) const;

private:
    static void set_lane(Value& row, unsigned lane, uint32_t word) {
        row.lanes[lane] = word;
        row.undefined &= ~(1 << lane);
    }
    Value unwritten_row() const;
    size_t checked_row(uint32_t row) const;
    void read_lane(const std::vector<Value>& from, uint64_t row, unsigned lane, Value& result) const;

    bool tracks_undefined_ = true;
    bool has_unwaited_writes_ = false;
    uint32_t next_read_ = 0, reads_left_ = 0;
    uint32_t next_write_ = 0;
    bool has_write_stream_ = false;
};

} // namespace tepui::qpu
