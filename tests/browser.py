"""Headless Chromium, driven with a real mouse and keyboard."""
import os
import shutil
from pathlib import Path

from selenium.webdriver import ActionChains, Chrome, ChromeOptions, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = """headless disable-gpu disable-quic no-first-run disable-sync disable-background-networking
    disable-component-update disable-smooth-scrolling""".split()


class Browser:
    def __init__(self, directory):
        options = ChromeOptions()
        options.binary_location = shutil.which("chromium")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        as_root = ["no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"user-data-dir={directory}"]:
            options.add_argument(f"--{flag}")
        self.driver = Chrome(service=Service(shutil.which("chromedriver")), options=options)

    def open(self, path, width=1300, height=800, dark=False):
        view = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", view)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.driver.get(Path(path).resolve().as_uri())

    def evaluate(self, expression, *arguments):
        prelude = "const all = (selector) => [...document.querySelectorAll(selector)];"
        return self.driver.execute_script(f"{prelude} return {expression};", *arguments)

    def wait_for(self, expression):
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.evaluate(expression))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.evaluate("all(arguments[0]).map((each) => each.textContent)", selector)

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(100):
            self.press(Keys.TAB)
            if self.evaluate("document.activeElement.matches(arguments[0])", selector):
                return
        raise AssertionError(f"Tab never reaches {selector}")

    def fits_window(self):
        return self.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def leave_and_return(self):
        self.driver.get("about:blank")
        self.driver.back()

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]
