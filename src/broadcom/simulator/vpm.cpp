#include "broadcom/simulator/vpm.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {
namespace {

// A lane that asks for a row that does not exist gets an undefined value; the lane may well be inactive.
void read_vpm_lane(const std::vector<Value>& rows, uint64_t row, unsigned lane, Value& result) {
    if (row >= rows.size() || (rows[row].undefined >> lane & 1))
        result.spoil(1 << lane, {Origin::UnwrittenMemory});
    else
        result.lanes[lane] = rows[row].lanes[lane];
}

} // namespace

void Vpm::reset(uint32_t count) {
    rows.assign(count, Value{.origin = {Origin::UnwrittenMemory}});
    has_unwaited_writes_ = has_write_stream_ = false;
    reads_left_ = 0;
}

size_t Vpm::checked_row(uint32_t row) const {
    if (row >= rows.size())
        fail(ErrorKind::Fault, "VPM row {} lies outside the thread's {} rows", row, rows.size());
    return row;
}

void Vpm::load(const Value& row, bool same_row, LaneMask lanes, Value& result) const {
    if (same_row) {
        result = rows[checked_row(row.scalar(lanes, "the row of ldvpmv"))];
        return;
    }
    result.fill(0);
    for (unsigned lane = 0; lane < lane_count; ++lane)
        read_vpm_lane(rows, row.lanes[lane], lane, result);
    result.spoil(row.undefined, row.origin);
}

void Vpm::gather(const Value& row, const Value& vertex, Value& result) const {
    result.fill(0);
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        const uint64_t index = uint64_t{vertex.lanes[lane]} * rows_per_vertex + row.lanes[lane];
        read_vpm_lane(vertex_rows, row.lanes[lane] < rows_per_vertex ? index : UINT64_MAX, lane, result);
    }
    result.spoil(row.undefined, row.origin);
    result.spoil(vertex.undefined, vertex.origin);
}

void Vpm::store(const Value& row, bool same_row, const Value& data, LaneMask lanes) {
    has_unwaited_writes_ = true;
    data.require(lanes, "a value stored to the VPM");
    if (same_row) {
        rows[checked_row(row.scalar(lanes, "the row of stvpmv"))].merge(data, lanes);
        return;
    }
    row.require(lanes, "the row of stvpmd");
    for_each_bit(lanes, [&](unsigned lane) {
        Value& stored = rows[checked_row(row.lanes[lane])];
        stored.lanes[lane] = data.lanes[lane];
        stored.undefined &= ~(1 << lane);
    });
}

void Vpm::set_up_stream(uint32_t word) {
    // Horizontal 32-bit rows with a stride of 1, addressed within the thread's segment.
    constexpr uint32_t rows_of_words = 1 << 15 | 2 << 13;
    constexpr uint32_t write_mode = 1 << 24 | 1 << 22 | rows_of_words;
    constexpr uint32_t read_mode = 1 << 30 | 1 << 29 | 1 << 27 | rows_of_words;
    const uint32_t row = get_field(word, 0, 13), count = get_field(word, 22, 5);
    if (word - row == write_mode) {
        next_write_ = row;
        has_write_stream_ = true;
    } else if (word - row - (count << 22) == read_mode) {
        if (reads_left_ > 0)
            fail(ErrorKind::Fault, "vpmsetup starts a read while {} rows of the last one are unread", reads_left_);
        next_read_ = row;
        reads_left_ = count == 0 ? 32 : count;
    } else {
        fail(ErrorKind::Fault, "the simulator does not model the vpmsetup word 0x{:08x}", word);
    }
}

void Vpm::read_stream(Value& result) {
    if (reads_left_ == 0)
        fail(ErrorKind::Fault, "ldvpm would wait for ever: no read is set up");
    --reads_left_;
    result = rows[checked_row(next_read_++)];
}

void Vpm::write_stream(const Value& data, LaneMask lanes) {
    if (!has_write_stream_)
        fail(ErrorKind::Fault, "the VPM is written before vpmsetup");
    data.require(lanes, "a value stored to the VPM");
    rows[checked_row(next_write_++)].merge(data, lanes);
}

void Vpm::check_finished(bool needs_wait) const {
    if (reads_left_ > 0)
        fail(ErrorKind::Fault, "the thread ends with {} rows of a VPM read unread", reads_left_);
    if (needs_wait && has_unwaited_writes_)
        fail(ErrorKind::Fault, "the thread ends with a VPM write outstanding: vpmwt is missing");
}

} // namespace tepui::qpu
