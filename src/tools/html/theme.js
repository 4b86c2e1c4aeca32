"use strict";

// The page follows the system's theme until the switch is used. That choice outlasts a reload, where the browser lets
// the page keep anything.
{
    const root = document.documentElement.dataset;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const withStorage = use => {
        try {
            return use(localStorage);
        } catch {
            return null;
        }
    };
    let choice = withStorage(storage => storage.getItem("tepui-theme"));
    const apply = () => { root.theme = choice ?? (system.matches ? "dark" : "light"); };
    apply();
    system.addEventListener("change", apply);
    document.getElementById("theme").addEventListener("click", () => {
        choice = root.theme === "dark" ? "light" : "dark";
        withStorage(storage => storage.setItem("tepui-theme", choice));
        apply();
    });
}
