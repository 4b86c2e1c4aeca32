"""The pages of `tepui explain` and `tepui report` in headless Chromium. TEPUI names the program."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

TERRAIN = Path(__file__).resolve().parents[4] / "examples/terrain.frag"
MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp; é'
HEAD = "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data { uint data[]; };\n"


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

    def open(self, *arguments):
        page = self.folder / "page.html"
        subprocess.run([os.environ["TEPUI"], *arguments, "--html", page], check=True, stdout=subprocess.DEVNULL)
        self.browser.get(page.as_uri())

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
        lookups = [row for row in self.browser.find_elements(By.CSS_SELECTOR, "#code .chosen") if "saml" in row.text]
        self.assertEqual(len(lookups), 1)
        self.one("#source-0").click()
        self.hover(self.one("#source-16"))
        self.assertIn("linked", lookups[0].get_attribute("class"))
        self.hover(lookups[0])
        self.assertIn("textureLod", self.texts("#source .linked")[0])
        lookups[0].click()
        self.assertIn("textureLod", self.texts("#source .chosen")[0])

    def test_the_plot_shows_the_steps_and_the_peak(self):
        self.open("explain", TERRAIN, "--target", "v3d42", "--narrow-textures")
        self.assertEqual(self.texts("#plot .step-label"), ["2 threads", "4 threads"])
        two, four = (float(line.get_attribute("y1")) for line in self.browser.find_elements(By.CLASS_NAME, "step"))
        self.assertTrue(two < float(self.one("#plot .peak").get_attribute("cy")) < four)
        self.assertRegex(self.one("#plot-reading").text, r"^\d+ registers at line 17$")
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

    def test_targets_are_compared(self):
        self.open("explain", TERRAIN, "--target", "all")
        self.browser.find_element(By.XPATH, "//button[text()='gfx1030']").click()
        self.assertIn("gfx1030", self.one("#verdict h2").text)
        self.assertTrue(any("v_" in text for text in self.texts("#code .row")))

    def test_light_and_dark(self):
        self.open("explain", TERRAIN, "--target", "v3d42")
        before = self.one("body").value_of_css_property("color")
        self.one("#theme").click()
        self.assertNotEqual(self.one("body").value_of_css_property("color"), before)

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
        before = self.write("before.txt", "a/<i> - FS shader: 100 inst\na/2 - FS shader: 10 inst\n")
        after = self.write("after.txt", "a/<i> - FS shader: 70 inst\na/2 - FS shader: 11 inst\n")
        self.open("report", before, after)
        self.assertEqual(sum(map(int, self.texts("#inst .count"))), 2)
        helped, hurt = self.texts("#inst table")
        self.assertRegex(helped, r"<i>.*-30\.0%")
        self.assertIn("+10.0%", hurt)


if __name__ == "__main__":
    unittest.main()
