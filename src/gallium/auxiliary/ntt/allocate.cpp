// Register allocation, channel by channel. TGSI is never spilled: the goal is simply the fewest temporaries.
//
// Each web gets the lowest temporary whose channels, in some arrangement, are free wherever the web's own are live. So
// values share a temporary if they are live at different times or fit in different channels. This is first-fit interval
// colouring, as in linear scan with lifetime holes. Webs go in order of their start, which is optimal for unbroken
// ranges of equal width. If the result is above the lower bound, a second try takes the widest first.
//
// It needs the webs of coalesce(), and leaves a home for each register. Only the first 128 temporaries are searched for
// holes, so each web costs a bounded number of binary searches.
#include <numeric>
#include <set>

#include "gallium/auxiliary/ntt/live_range.h"

namespace tepui::ntt {
namespace {

// The temporaries that are not searched for holes. For each set of channels they are sorted by the time from which
// those channels stay free, so that a huge shader finds a free one without looking at them all.
class FreeTails {
public:
    void add(uint32_t index, const std::array<LiveRange, 4>& busy) {
        for (unsigned mask = 1; mask <= tgsi::all_channels; ++mask)
            by_mask_[mask].emplace(free_from(busy, mask), index);
    }

    void remove(uint32_t index, const std::array<LiveRange, 4>& busy) {
        for (unsigned mask = 1; mask <= tgsi::all_channels; ++mask)
            by_mask_[mask].erase({free_from(busy, mask), index});
    }

    std::optional<uint32_t> find(const Web& web) const {
        unsigned wanted = 0;
        uint32_t start = ~0U;
        for (unsigned c = 0; c < 4; ++c) {
            if (!web.channels[c].empty()) {
                wanted |= 1U << c;
                start = std::min(start, web.channels[c][0].start);
            }
        }
        for (unsigned mask = 1; mask <= tgsi::all_channels; ++mask)
            if ((web.pinned ? mask == wanted : std::popcount(mask) == std::popcount(wanted)) &&
                !by_mask_[mask].empty() && by_mask_[mask].begin()->first <= start)
                return by_mask_[mask].begin()->second;
        return std::nullopt;
    }

private:
    static uint32_t free_from(const std::array<LiveRange, 4>& busy, unsigned mask) {
        uint32_t end = 0;
        for_each_bit(mask, [&](unsigned c) { end = busy[c].empty() ? end : std::max(end, busy[c].back().end); });
        return end;
    }

    std::array<std::set<std::pair<uint32_t, uint32_t>>, tgsi::all_channels + 1> by_mask_;
};

// One try. The indexed arrays take the first temporaries, and webs may use their channels while they are not live.
class RegisterPacker {
public:
    RegisterPacker(const VirtualProgram& program, const std::vector<Segment>& arrays) {
        for (size_t i = 0; i < arrays.size(); ++i) {
            result_.array_bases.push_back(busy_.size());
            std::array<LiveRange, 4> element;
            for_each_bit(arrays[i].start < arrays[i].end ? program.arrays[i].channels : 0,
                         [&](unsigned c) { element[c] = {arrays[i]}; });
            busy_.resize(busy_.size() + program.arrays[i].length, element);
        }
        for (uint32_t index = searched; index < busy_.size(); ++index)
            tails_.add(index, busy_[index]);
    }

    Allocation run(const Webs& input, const std::vector<Web>& webs, const std::vector<uint32_t>& order) {
        std::vector<Home> places(webs.size());
        for (const uint32_t web : order)
            places[web] = place(webs[web]);
        result_.homes = input.homes;
        for (Home& home : result_.homes) {
            if (home.file != tgsi::File::Temporary)
                continue;
            const Home& place = places[home.index];
            home.index = place.index;
            for (uint8_t& channel : home.channels)
                channel = place.channels[channel];
        }
        result_.temporaries = busy_.size();
        return std::move(result_);
    }

private:
    // For each channel of the web, the mask of the temporary's channels that it could take.
    static std::array<uint8_t, 4> free_channels(const Web& web, const std::array<LiveRange, 4>& busy) {
        std::array<uint8_t, 4> allowed{};
        unsigned used = 0, last_used = 0;
        for (unsigned c = 0; c < 4; ++c) {
            for_each_bit(web.pinned ? 1U << c : tgsi::all_channels, [&](unsigned place) {
                allowed[c] |= !interfere(web.channels[c], busy[place], [](ChannelId, ChannelId) { return false; })
                              << place;
            });
            if (allowed[c] == 0)
                return allowed;
            used += !web.channels[c].empty();
            last_used = web.channels[c].empty() ? last_used : c;
        }
        // A scalar takes the highest free channel, and leaves the low ones to vectors that cannot move.
        if (used == 1)
            allowed[last_used] = std::bit_floor(allowed[last_used]);
        return allowed;
    }

    std::optional<Home> try_place(const Web& web, uint32_t index) {
        const std::optional<tgsi::Swizzle> places = match_channels(free_channels(web, busy_[index]));
        if (!places)
            return std::nullopt;
        if (index >= searched)
            tails_.remove(index, busy_[index]);
        for (unsigned c = 0; c < 4; ++c)
            add_range(busy_[index][(*places)[c]], web.channels[c]);
        if (index >= searched)
            tails_.add(index, busy_[index]);
        return Home{tgsi::File::Temporary, index, *places};
    }

    Home place(const Web& web) {
        for (uint32_t index = 0; index < std::min<size_t>(busy_.size(), searched); ++index)
            if (const std::optional<Home> home = try_place(web, index))
                return *home;
        const std::optional<uint32_t> tail = tails_.find(web);
        if (!tail)
            busy_.emplace_back();
        const std::optional<Home> home = try_place(web, tail.value_or(busy_.size() - 1));
        TEPUI_CHECK(home.has_value());
        return *home;
    }

    // As many as the largest chip with a limit has.
    static constexpr uint32_t searched = 128;

    std::vector<std::array<LiveRange, 4>> busy_;
    FreeTails tails_;
    Allocation result_;
};

// For allocation without packing: each web takes all four channels whenever any of its own is live.
std::vector<Web> whole_register_webs(std::vector<Web> webs) {
    for (Web& web : webs) {
        for (unsigned c = 1; c < 4; ++c)
            add_range(web.channels[0], web.channels[c]);
        web.channels.fill(LiveRange(web.channels[0]));
        web.pinned = true;
    }
    return webs;
}

// A lower bound: a quarter of the most channels that are live at once.
uint32_t least_temporaries(const std::vector<Web>& webs, size_t instructions) {
    std::vector<int32_t> live(2 * instructions + 1);
    for (const Web& web : webs) {
        for (const LiveRange& range : web.channels) {
            for (const Segment& segment : range) {
                ++live[segment.start];
                --live[segment.end];
            }
        }
    }
    std::partial_sum(live.begin(), live.end(), live.begin());
    return divide_up(*std::max_element(live.begin(), live.end()), 4);
}

} // namespace

Allocation allocate(const VirtualProgram& program, const Webs& input, const std::vector<Segment>& arrays, bool pack) {
    const std::vector<Web> unpacked = pack ? std::vector<Web>() : whole_register_webs(input.webs);
    const std::vector<Web>& webs = pack ? input.webs : unpacked;
    std::vector<uint32_t> order, starts(webs.size(), ~0U), widths(webs.size());
    for (uint32_t i = 0; i < webs.size(); ++i) {
        for (const LiveRange& range : webs[i].channels) {
            starts[i] = range.empty() ? starts[i] : std::min(starts[i], range[0].start);
            widths[i] += !range.empty();
        }
        if (widths[i] != 0)
            order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return starts[a] < starts[b]; });
    Allocation best = RegisterPacker(program, arrays).run(input, webs, order);
    if (best.temporaries <= least_temporaries(webs, program.instructions.size()))
        return best;
    std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return widths[a] > widths[b]; });
    Allocation other = RegisterPacker(program, arrays).run(input, webs, order);
    return other.temporaries < best.temporaries ? other : best;
}

Allocation allocate_apart(const VirtualProgram& program, const Webs& webs) {
    Allocation result{webs.homes};
    for (const TemporaryArray& array : program.arrays) {
        result.array_bases.push_back(result.temporaries);
        result.temporaries += array.length;
    }
    for (Home& home : result.homes)
        home.index += home.file == tgsi::File::Temporary ? result.temporaries : 0;
    result.temporaries += webs.webs.size();
    return result;
}

} // namespace tepui::ntt
