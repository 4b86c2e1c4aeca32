// The VPM (vertex pipe memory) of one vertex or geometry thread, through which attributes come in and shaded vertices
// go out. It is a list of rows, each with one word for each lane.
#pragma once

#include <cstdint>
#include <vector>

#include "broadcom/simulator/value.h"

namespace tepui::qpu {

class Vpm {
public:
    // The thread's segment. Inputs and outputs share it, so a store destroys the input in its row.
    std::vector<Value> rows;
    // What ldvpmg_in reads in a geometry shader: rows_per_vertex rows for each input vertex in turn.
    std::vector<Value> vertex_rows;
    uint32_t rows_per_vertex = 0;

    // Makes `count` undefined rows.
    void reset(uint32_t count);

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
    size_t checked_row(uint32_t row) const;

    bool has_unwaited_writes_ = false;
    uint32_t next_read_ = 0, reads_left_ = 0;
    uint32_t next_write_ = 0;
    bool has_write_stream_ = false;
};

} // namespace tepui::qpu
