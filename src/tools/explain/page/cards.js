
// The tables under the panes. `link` makes a button for a place in the source.

const percent = (part, whole) => `${Math.round(100 * part / (whole || 1))}%`;
const counted = (count, plural) => `${count} ${count === 1 ? plural.replace(/ies$/, "y").replace(/s$/, "") : plural}`;

// Each cell carries its column's heading, by which a narrow screen shows a row as a list.
function table(headings, rows) {
    const isNumber = cell => typeof cell === "number" || (typeof cell === "string" && /^\d+%$/.test(cell));
    const classes = headings.map((_, column) => rows.some(row => isNumber(row[column])) ? "number" : "");
    const row = (tag, cells) => element("tr", {}, cells.map((cell, column) =>
        element(tag, { class: classes[column], "data-heading": headings[column] }, cell === "" ? [] : cell)));
    return element("table", { class: "stacks" }, element("thead", {}, row("th", headings)),
                   element("tbody", {}, rows.map(cells => row("td", cells))));
}

function bar(parts, whole) {
    return element("div", { class: "bar" }, Object.entries(parts).map(([name, amount]) =>
        element("div", { class: name, style: `width: ${Math.min(100, 100 * amount / (whole || 1))}%` })));
}

function remarks(list, link) {
    return list.map(remark => element("li", { class: remark.severity ?? "" }, remark.text, " ", link(remark)));
}

// A long list starts short, and has a button that shows the rest.
function card(id, title, items, content, most = 12) {
    if (!items?.length)
        return [];
    const body = element("div", { tabindex: -1 }, content(items.slice(0, most)));
    const showAll = event => {
        body.replaceChildren(content(items));
        body.focus({ preventScroll: true });
        event.target.remove();
    };
    const more = items.length > most ? element("button", { type: "button", class: "more", click: showAll }, `Show all ${items.length}`) : [];
    return [element("section", { id }, element("h2", {}, title), body, more)];
}

function cycleCard({ cycles }) {
    const isAlone = cycles && cycles.overlapped !== cycles.total, bound = `, bound by ${cycles?.bound_by}`;
    const units = rows => element("div", {},
        isAlone ? element("p", { class: "faint" }, "That and the shares are for a wave alone, as tepui run counts. When the other waves ",
                          `fill its waits, about ${cycles.overlapped} are left${bound}.`) : [],
        table(["Unit", "Issuing", "Waiting if alone", "Waiting among others", ""], rows.map(({ unit, issuing, waiting, waiting_alone }) =>
            [unit, issuing, waiting_alone, waiting, bar({ issuing, waiting }, cycles.overlapped)])));
    return card("cycles", `Cycles for one pass: about ${cycles?.total}${isAlone ? "" : bound}`, cycles?.units, units);
}

function detailCards(shader, link) {
    const { cost, peak } = shader;
    const links = places => [...places.slice(0, 3).flatMap(place => [link(place), " "]), ...places.length > 3 ? [`and ${places.length - 3} more`] : []];
    const roles = { carried: "carried round the loop", invariant: "read in every turn", waiting: "unused in the loop", local: "" };
    const callee = call => element("span", { class: "callee", style: `--depth: ${call.depth - 1}` }, call.function);
    const note = text => text ? element("p", { class: "faint" }, text) : [];
    return [
        card("limits", "Limits", shader.limits, limits => table(["Limit on", "Used", "Limit", ""], limits.map(({ name, used, limit }) =>
            [name, used, limit, bar({ [used > limit ? "waiting" : "issuing"]: used }, limit)])), Infinity),
        card("chain", "Longest chain of dependent lookups", shader.lookup_chain, chain =>
            table(["Source", "Instruction"], chain.map(lookup => [link(lookup), shader.code[lookup.instruction].text]))),
        cycleCard(shader),
        card("loops", "Loops", shader.loop_cycles, loops => table(["At", "Share", "A turn", "Turns", ""], loops.map(loop =>
            [link(loop), percent(loop.all_turns, cost.total), loop.total, loop.turns, loop.turns_note]))),
        card("calls", "Calls, with what they call", cost.calls, calls => table(["Function", "Share", "At the peak", "Called at"], calls.map(call =>
            [callee(call), percent(call.cost, cost.total), call.registers, links(call.called_at)]))),
        card("live", `Live at the peak of ${counted(peak.registers, peak.unit)}`, peak.live, live => element("div", {},
            note(peak.chain && `That is in ${peak.chain}.`),
            note(peak.spare && `The allocator needs ${peak.spare} more beside them, which makes ${peak.registers + peak.spare}.`),
            table(["Variable", "Registers", "Defined at", "Next use", ""], live.map(group =>
                [group.title, group.registers, links(group.defined_at), link(group.next_use), roles[group.role]])))),
        card("spills", "Spills", shader.spilled, spilled => table(["Variable", "Stores", "Reloads", "Defined at"], spilled.map(row =>
            [row.name || "an intermediate result", row.stores, row.reloads, links(row.defined_at)]))),
        card("decisions", "The compiler's decisions", shader.decisions, decisions => element("ul", {}, remarks(decisions, link))),
    ].flat();
}
