"""An exported page in headless Chromium, handled as its reader would: by mouse and keyboard."""
import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage"]
ROW_HEIGHT = 19
PLOT_LEFT, PLOT_RIGHT = 62, 12


class Browser:
    def __init__(self, width=1400, height=860):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.resize(width, height)

    def close(self):
        self.driver.quit()

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def open(self, path, fragment=""):
        self.driver.get("about:blank")
        self.driver.get(Path(path).resolve().as_uri() + fragment)
        self.settle()
        return self

    def settle(self):
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def prefer(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.settle()

    def console(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def rows(self, selector):
        """The texts of the cells in each of the elements selected."""
        return self.driver.execute_script(
            """return [...document.querySelectorAll(arguments[0])].map(
                   row => [...row.children].map(cell => cell.textContent).filter(Boolean))""",
            selector)

    def tree(self):
        return {name: figures for name, *figures in self.rows("#tree .row")}

    def functions(self):
        return {name: figures for name, *figures in self.rows("#functions tr")}

    def pick(self, name):
        names = [row[0] for row in self.rows("#tree .row")]
        self.find(f"#tree .row:nth-child({names.index(name) + 1}) .name").click()

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def pointer(self, selector, x, y):
        """Actions that begin at a point of an element, measured from its top left corner."""
        actions, box = ActionChains(self.driver, duration=0), self.find(selector).rect
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + x, box["y"] + y)
        return actions

    def drag(self, start, end):
        """Over the timeline, between two fractions of its length."""
        length = self.find("#timeline").rect["width"] - PLOT_LEFT - PLOT_RIGHT
        (self.pointer("#timeline", PLOT_LEFT + start * length, 40).click_and_hold()
         .move_by_offset((end - start) * length, 0).release().perform())

    def at_frame(self, fraction, depth):
        width = self.find("#flame").rect["width"]
        return self.pointer("#flame", fraction * width, (depth + 0.5) * ROW_HEIGHT)

    def frame_name(self, fraction, depth):
        """From the tooltip."""
        self.at_frame(fraction, depth).perform()
        return self.rows("#tooltip")[0][0] if self.find("#tooltip").is_displayed() else None

    def frame_colour(self, fraction, depth):
        return self.driver.execute_script(
            """const canvas = document.getElementById("flame");
               const copy = new OffscreenCanvas(1, 1).getContext("2d");
               copy.drawImage(canvas, -Math.round(arguments[0] * canvas.width), -arguments[1]);
               return [...copy.getImageData(0, 0, 1, 1).data]""", fraction, depth * ROW_HEIGHT + 1)
