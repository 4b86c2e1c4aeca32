"use strict";

// The page follows the system's theme until the switch is used.
{
    const root = document.documentElement.dataset;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => { root.theme = system.matches ? "dark" : "light"; };
    follow();
    system.addEventListener("change", follow);
    document.getElementById("theme").addEventListener("click", () => {
        system.removeEventListener("change", follow);
        root.theme = root.theme === "dark" ? "light" : "dark";
    });
}
