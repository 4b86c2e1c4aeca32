#include "broadcom/simulator/vpm.h"

#include "util/bits.h"
#include "util/error.h"

namespace tepui::qpu {

Value Vpm::unwritten_row() const {
    return {.undefined = tracks_undefined_ ? all_lanes : LaneMask{0}, .origin = {Origin::UnwrittenMemory}};
}

void Vpm::reset(uint32_t count, bool undefined) {
    tracks_undefined_ = undefined;
    rows.assign(count, unwritten_row());
    has_unwaited_writes_ = has_write_stream_ = false;
    reads_left_ = 0;
}

void Vpm::reset_vertices(uint32_t vertex_count, uint32_t rows_each) {
    rows_per_vertex = rows_each;
    vertex_rows.assign(size_t{vertex_count} * rows_each, unwritten_row());
}

void Vpm::set_input_vertex(unsigned vertex, unsigned lane, const uint32_t* words) {
    TEPUI_CHECK((vertex + 1) * rows_per_vertex <= vertex_rows.size());
    for (uint32_t row = 0; row < rows_per_vertex; ++row)
        set_lane(vertex_rows[vertex * rows_per_vertex + row], lane, words[row]);
}

void Vpm::read_output(uint32_t first_row, uint32_t count, unsigned lane, uint32_t* words) const {
    if (count == 0)
        return;
    checked_row(first_row + count - 1);
    for (uint32_t row = first_row; row < first_row + count; ++row) {
        if (rows[row].undefined >> lane & 1)
            fail(ErrorKind::Fault, "the shader left row {} of its VPM output unwritten in lane {}", row, lane);
        *words++ = rows[row].lanes[lane];
    }
}

// Row 0 holds the number of vertices, above the number of header rows. A row for each vertex follows, and after the
// last header row come the vertices' own rows.
void Vpm::read_headers(unsigned lane, std::vector<EmittedVertex>& vertices) const {
    uint32_t header = 0;
    read_output(0, 1, lane, &header);
    const uint32_t count = header >> 16, header_rows = header & 0xffff;
    if (count >= header_rows)
        fail(ErrorKind::Fault, "the geometry shader's output header counts {} vertices, but only {} header rows", count,
             header_rows);
    vertices.clear();
    for (uint32_t i = 0, row = header_rows; i < count; row += vertices[i++].rows) {
        read_output(1 + i, 1, lane, &header);
        if (i == 0 && (header & 1) == 0)
            fail(ErrorKind::Fault, "the first emitted vertex starts no primitive: its header is 0x{:08x}", header);
        vertices.push_back({row, uint8_t(header >> 8), uint8_t(header >> 16), (header & 1) != 0});
    }
}

// A lane that asks for a row that does not exist gets an undefined value; the lane may well be inactive.
void Vpm::read_lane(const std::vector<Value>& from, uint64_t row, unsigned lane, Value& result) const {
    if (row < from.size() && (from[row].undefined >> lane & 1) == 0)
        result.lanes[lane] = from[row].lanes[lane];
    else if (tracks_undefined_)
        result.spoil(1 << lane, {Origin::UnwrittenMemory});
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
        read_lane(rows, row.lanes[lane], lane, result);
    result.spoil(row.undefined, row.origin);
}

void Vpm::gather(const Value& row, const Value& vertex, Value& result) const {
    result.fill(0);
    for (unsigned lane = 0; lane < lane_count; ++lane) {
        const uint64_t index = uint64_t{vertex.lanes[lane]} * rows_per_vertex + row.lanes[lane];
        read_lane(vertex_rows, row.lanes[lane] < rows_per_vertex ? index : UINT64_MAX, lane, result);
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
    for_each_bit(lanes, [&](unsigned lane) { set_lane(rows[checked_row(row.lanes[lane])], lane, data.lanes[lane]); });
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
