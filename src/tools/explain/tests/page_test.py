"""The pages of `tepui explain` and `tepui report` in headless Chromium. TEPUI names the program."""

import os
import shutil
import subprocess
import tempfile
import unittest
from itertools import product
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

MARCHER = Path(__file__).resolve().parent / "edits/marcher.frag"
TERRAIN = Path(__file__).resolve().parents[4] / "examples/terrain.frag"
MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp; é'
HEAD = "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data { uint data[]; };\n"
PROFILED = f"""[require]
GLSL >= 1.10
SIZE 32 32
[vertex shader passthrough]
[fragment shader]
void main() {{
    gl_FragColor = sin(cos(gl_FragCoord)); // {MARKUP}
}}
[test]
draw rect -1 -1 2 2
"""
# The lowest contrast between any text in view and what lies behind it, as WCAG 2 defines that.
LOWEST_CONTRAST = """
const channels = colour => colour.match(/[\\d.]+/g).map(Number);
const luminance = colour => channels(colour).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return channels(colour)[3] === 0 ? behind(node.parentElement) : colour;
};
const hasText = node => [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim());
return Math.min(...[...document.querySelectorAll("body *")].filter(node => node.offsetParent && hasText(node))
    .map(node => luminance(getComputedStyle(node).color) / luminance(behind(node))).map(r => Math.max(r, 1 / r)));
"""
# What needs scrolling sideways to be read. Only lines of code may.
TOO_WIDE = """
return [document.documentElement, ...document.querySelectorAll("section")]
    .filter(node => node.scrollWidth > node.clientWidth).map(node => node.id || node.tagName);
"""


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = webdriver.ChromeOptions()
        for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,1300"):
            options.add_argument(argument)
        cls.browser = webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver")))
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource')"), [])
        self.browser.execute_script("localStorage.clear()")
        self.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def open(self, *arguments, status=0):
        page = self.folder / "page.html"
        result = subprocess.run([os.environ["TEPUI"], *arguments, "--html", page], capture_output=True, check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        self.browser.get(page.as_uri())

    def open_report(self):
        lost = "".join(f"a/lost-{n} - FS shader: 5 inst\n" for n in range(7))
        path = "a/" + "long_" * 20
        before = self.write("before.txt", f"a/<i> - FS shader: 100 inst\n{path} - FS shader: 10 inst\n{lost}")
        after = self.write("after.txt", f"a/<i> - FS shader: 70 inst\n{path} - FS shader: 11 inst\n")
        self.open("report", before, after, "--max-total", "inst=0.5", status=1)

    def tab_to(self, selector):
        for _ in range(100):
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
            if self.browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
                return self.browser.switch_to.active_element
        self.fail(f"Tab does not reach {selector}")

    def is_in_view(self, pane, selector):
        return self.browser.execute_script(
            "const box = arguments[0].getBoundingClientRect();"
            "return [...arguments[0].querySelectorAll(arguments[1])].map(row => row.getBoundingClientRect())"
            "    .some(row => row.top >= box.top && row.bottom <= box.bottom);", self.one(pane), selector)

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return self.folder / name

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def hover(self, element, x=0):
        ActionChains(self.browser, duration=0).move_to_element_with_offset(element, x, 0).perform()

    def test_a_source_line_and_its_instructions_are_linked(self):
        self.open("explain", TERRAIN, "--target", "a630")
        self.one("#source-12").click()
        self.assertIn("texture(materials", self.texts("#source .chosen")[0])
        self.assertIn("from line 13", self.one("#code-reading").text)
        self.assertTrue(self.texts("#code .chosen"))

        self.one("#source-16").click()
        lookups = [text for text in self.texts("#code .chosen") if "saml" in text]
        self.assertEqual(len(lookups), 1)
        row = "#code-" + lookups[0].split("(")[0].split("saml")[0]
        self.one("#source-0").click()
        self.hover(self.one("#source-16"))
        self.assertIn("linked", self.one(row).get_attribute("class"))
        self.hover(self.one(row))
        self.assertIn("textureLod", self.texts("#source .linked")[0])
        self.one(row).click()
        self.assertIn("textureLod", self.texts("#source .chosen")[0])

    def test_what_a_hover_marks_comes_into_view(self):
        self.open("explain", MARCHER, "--target", "v3d71")
        self.one("#code").send_keys(Keys.HOME)
        self.one("#source").send_keys(Keys.END)
        self.hover(self.one(f"#source-{len(MARCHER.read_text().splitlines()) - 2}"))
        self.assertTrue(self.is_in_view("#code", ".linked"))
        self.one("#code").send_keys(Keys.END)
        self.one("#source").send_keys(Keys.HOME)
        self.hover(self.one("#code"))
        self.assertTrue(self.is_in_view("#source", ".linked"))

    def test_a_call_has_the_cost_and_the_code_of_its_callee(self):
        self.open("explain", MARCHER, "--target", "gfx1030")
        share = int(self.texts("#calls tbody td.number")[0].rstrip("%"))
        self.tab_to("#calls .link").send_keys(Keys.ENTER)
        self.assertGreaterEqual(int(self.texts("#source .chosen .cost")[0].rstrip("%")), share)
        self.assertRegex(self.one("#chain-reading").text, r"\(\), called at line \d+")
        self.assertIn("guessed", self.one("#loops").text)

    def test_spills_are_marked_and_all_listed(self):
        names = [f"v{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(190)]
        loads = "".join(f"uint {name} = data[x + {2 * n}u];\n" for n, name in enumerate(names))
        uses = "".join(f"x = x * x + {name};\n" for name in names)
        source = self.write("spills.comp", f"{HEAD}void main() {{\nuint x = gl_LocalInvocationIndex;\n{loads}"
                                           f"while (x != 0u) {{ x = data[x]; data[x] = 1u; }}\n{uses}data[0] = x; }}\n")
        self.open("explain", source, "--target", "v3d42")
        self.one("#spills .link").click()
        more = self.one("#spills .more")
        count = int(more.text.split()[-1])
        more.send_keys(Keys.ENTER)
        self.assertEqual(len(self.texts("#spills tbody tr")), count)
        self.assertGreater(count, 100)
        self.one("#code").send_keys(Keys.END, Keys.PAGE_UP)
        self.assertIn("reload", self.texts("#code .spill"))

    def test_the_plot_shows_the_steps_and_the_peak(self):
        self.open("explain", TERRAIN, "--target", "v3d42", "--narrow-textures")
        self.assertEqual(self.texts("#plot .step-label"), ["2 threads", "4 threads"])
        two, four = (float(line.get_attribute("y1")) for line in self.browser.find_elements(By.CLASS_NAME, "step"))
        self.assertTrue(two < float(self.one("#plot .peak").get_attribute("cy")) < four)
        self.assertRegex(self.one("#plot-reading").text, r"^\d+ registers at line 1[67]$")
        self.hover(self.one("#plot"), x=self.one("#plot").size["width"] // 2 - 130)
        self.assertIn("line 21", self.one("#plot-reading").text)
        self.assertIn("colour +=", self.texts("#source .linked")[0])

    def test_the_graph_has_the_loop(self):
        self.open("explain", TERRAIN, "--target", "v3d42")
        self.assertEqual(len(self.texts("#graph .edge.back")), 1)
        self.one("#block-0").click()
        self.assertEqual(self.one("#code").get_attribute("aria-activedescendant"), "code-0")

    def test_the_keyboard_reaches_everything(self):
        self.open("explain", TERRAIN, "--target", "v3d42")
        reached = set()
        for _ in range(30):
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
            reached.add(self.browser.switch_to.active_element.get_attribute("id"))
        self.assertLessEqual({"theme", "plot", "source", "code", "graph"}, reached)
        self.one("#source").send_keys(Keys.HOME, *[Keys.ARROW_DOWN] * 12)
        self.assertIn("texture(materials", self.texts("#source .chosen")[0])
        first = self.one("#code").get_attribute("aria-activedescendant")
        self.one("#source").send_keys(Keys.ENTER)
        self.assertNotEqual(self.one("#code").get_attribute("aria-activedescendant"), first)

    def test_a_reload_keeps_the_target_and_the_theme(self):
        self.open("explain", TERRAIN, "--target", "v3d33,v3d42,gfx1030")
        self.assertIn("v3d42", self.one("#verdict h2").text)  # the first with something for the author to do
        light = self.one("body").value_of_css_property("color")
        self.tab_to("#theme").send_keys(Keys.ENTER)
        self.tab_to("#comparison tr:last-child .link").send_keys(Keys.ENTER)
        self.browser.refresh()
        self.assertIn("gfx1030", self.one("#verdict h2").text)
        self.assertTrue(any("v_" in text for text in self.texts("#code .row")))
        self.assertNotEqual(self.one("body").value_of_css_property("color"), light)

    def test_both_pages_can_be_read_at_each_width_in_light_and_dark(self):
        for open_page in (lambda: self.open("explain", TERRAIN, MARCHER, "--target", "v3d42,a630"), self.open_report):
            open_page()
            self.check_each_width_in_light_and_dark()

    @unittest.skipUnless((Path(os.environ["TEPUI"]).parent / "libtepui_v3d_device.so").exists(), "it needs Mesa")
    def test_a_profile_leads_from_its_ranking_to_the_hot_line(self):
        page = self.folder / "profile.html"
        runner = next(Path("/usr/lib").glob("*/piglit/bin/shader_runner"))
        subprocess.run([os.environ["TEPUI"], "exec", "--target", "v3d71", "--profile", page, "--", runner,
                        self.write("<i>.shader_test", PROFILED), "-auto", "-fbo"], capture_output=True, check=True,
                       env=os.environ | {"PIGLIT_PLATFORM": "surfaceless_egl"})
        self.browser.get(page.as_uri())
        self.assertIn("<i>.shader_test", self.one("h1").text)
        self.assertIn(MARKUP, self.texts("#hot-lines code")[0])
        self.assertIn(MARKUP, self.texts("#source .chosen")[0])
        self.tab_to("#ranking tr:nth-child(2) button").send_keys(Keys.ENTER)
        self.assertIn("vertex shader", self.one("#verdict h2").text)
        self.assertIn("vertex", self.one('#ranking [aria-current="true"]').text)
        self.tab_to("#hot-lines button").send_keys(Keys.ENTER)
        self.assertEqual(self.browser.switch_to.active_element, self.one("#source"))
        self.assertIn(MARKUP, self.texts("#source .chosen")[0])
        self.check_each_width_in_light_and_dark()

    def check_each_width_in_light_and_dark(self):
        for width, scheme in product((320, 900, 1400), ("light", "dark")):
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 600})
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {
                "features": [{"name": "prefers-color-scheme", "value": scheme}]})
            self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            with self.subTest(title=self.browser.title, width=width, scheme=scheme):
                self.assertEqual(self.one("html").get_attribute("data-theme"), scheme)
                self.assertEqual(self.browser.execute_script(TOO_WIDE), [])
                self.assertGreaterEqual(self.browser.execute_script(LOWEST_CONTRAST), 4.5)

    def test_markup_in_comments_and_names_stays_text(self):
        source = self.write("<i>&.comp", f"{HEAD}void main() {{ data[0] = data[1]; }} // {MARKUP}\n")
        self.open("explain", source, "--target", "v3d42")
        self.assertIn(MARKUP, self.texts("#source-3")[0])
        self.assertIn("<i>&.comp", self.browser.title)
        self.assertEqual(self.texts("img, i"), [])

    def test_a_long_shader_keeps_few_rows_in_the_document(self):
        steps = "".join(f"x += y ^ {n}u; y ^= x >> 3u;\n" for n in range(3000))
        source = self.write("long.comp", f"{HEAD}void main() {{\nuint x = data[gl_LocalInvocationIndex], y = x * x;\n"
                                         f"{steps}data[x] = y; }}\n")
        self.open("explain", source, "--target", "gfx1030")
        self.one("#code").send_keys(Keys.END)
        self.assertGreater(int(self.one("#code").get_attribute("aria-activedescendant").split("-")[1]), 8000)
        self.assertLess(len(self.texts(".row")), 200)

    def test_the_report_has_the_distribution_and_both_ends(self):
        self.open_report()
        self.assertEqual(sum(map(int, self.texts("#inst .count"))), 2)
        helped, hurt = self.texts("#inst table")
        self.assertRegex(helped, r"<i>.*-30\.0%")
        self.assertIn("+10.0%", hurt)

    def test_the_report_leads_with_what_is_lost_and_failed(self):
        self.open_report()
        self.assertRegex(self.one("main > section").text, r"(?s)7 shaders LOST.*Gate FAILED: inst")
        self.assertNotIn("lost-6", self.one("main").text)
        self.tab_to("summary").send_keys(Keys.ENTER)
        self.assertIn("lost-6", self.one("main").text)
        self.tab_to("a").send_keys(Keys.ENTER)
        self.assertEqual(self.one(":target h2").text, "inst")


if __name__ == "__main__":
    unittest.main()
