"""The console, in headless Chromium: console_test.py BYCATCH"""

import http.client
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

BYCATCH = str(Path(sys.argv.pop(1)).resolve())
HOSTILE = "<img src=x onerror=document.title='owned'></script>"
PIPELINE = """
name: orders
source: {file: {path: in.jsonl, follow: true}}
steps:
  - name: clean
    fields: {id: int, amount: {type: float, required: true}}
sink: {file: out.jsonl}
dead_letters: {redact: [email]}
"""


def open_browser():
    options = webdriver.ChromeOptions()
    for flag in [
        "headless=new",
        "no-sandbox",
        "disable-background-networking",
        "disable-component-update",
        "no-proxy-server",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "window-size=1400,1100",
    ]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


class Console(unittest.TestCase):
    def start(self, *arguments):
        process = self.enterContext(
            subprocess.Popen([BYCATCH, *arguments], cwd=self.folder, stdout=subprocess.PIPE, text=True)
        )
        self.addCleanup(process.terminate)
        return process

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "p.yaml").write_text(PIPELINE)
        records = [{"id": n, "amount": 1} for n in range(100)] + [{"id": n, "total": 2} for n in range(100, 130)]
        records += [{"id": 130, "amount": HOSTILE}, {"id": "x", "amount": 1, "email": "ann@secret.example"}]
        (self.folder / "in.jsonl").write_bytes(
            "".join(json.dumps(each) + "\n" for each in records).encode() + b"\xff\xfe\n"
        )
        self.url = self.start("ui", "p.yaml").stdout.readline().strip()

    def see(self, selector, text):
        def is_shown(browser):
            return any(text in each.text for each in browser.find_elements(By.CSS_SELECTOR, selector))

        wait = WebDriverWait(self.browser, 20, 0.05, [StaleElementReferenceException])
        wait.until(is_shown, f"{selector} never showed {text}")

    def click(self, selector, text):
        def clicks(browser):
            for each in browser.find_elements(By.CSS_SELECTOR, selector):
                if text in each.text and each.is_enabled():
                    each.click()
                    return True
            return False

        WebDriverWait(self.browser, 20, 0.05, [StaleElementReferenceException]).until(
            clicks, f"no {selector} says {text}"
        )

    def test_from_a_group_to_fixed(self):
        self.browser = self.enterContext(open_browser())
        self.browser.get(self.url)
        self.see("h1", "has not run yet")
        self.start("run", "p.yaml")
        self.see("#flow li", "132\n32 dead")
        self.see("#alerts", "poison record")
        self.see("#chart", "alert 5%")
        self.see("#letter", "amount: required, but missing")

        self.click("#dry-run", "Dry run")
        self.see("#outcome", "would fix 0 of 30")
        (self.folder / "p.yaml").write_text(PIPELINE.replace("required: true", "required: true, aliases: [total]"))
        self.click("#dry-run", "Dry run")
        self.see("#outcome", "would fix 30 of 30")
        before = self.browser.find_element(By.ID, "hash").text
        self.click("#update", "Update")
        WebDriverWait(self.browser, 20).until(lambda browser: browser.find_element(By.ID, "hash").text != before)
        self.click("#replay", "Replay")
        self.click("#yes", "Replay")
        self.see("#outcome", "Fixed 30 of 30")

        self.click(".group", "must be a float")
        self.see("#letter mark", HOSTILE)
        self.click("#letter button", "Edit")
        editor = self.browser.find_element(By.TAG_NAME, "textarea")
        editor.clear()
        editor.send_keys('{"id":130,"amount":3}')
        self.click("#letter button", "Save")
        self.see("#letter", "As it was read")
        self.click("#letter button", "Replay this")
        self.see("#letter", "manual_fix")
        self.assertIn('{"id":130,"amount":3}', (self.folder / "out.jsonl").read_text())

        self.click(".group", "must be an int")
        self.see("#letter", "masked")
        self.assertNotIn("secret.example", self.browser.page_source)
        self.click("#discard", "Discard")
        self.click("#yes", "Discard")
        self.see("#ledger", "1\nDiscarded")

        self.click("#pause", "Pause")
        self.see("#state", "paused")
        self.assertEqual(self.browser.title, "orders · Bycatch")
        self.assertEqual([entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"], [])
        loaded = self.browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
        self.assertEqual({urlsplit(name).path.split("/")[1] for name in loaded}, {"api"})

    def test_a_paused_pipeline_and_changes_from_outside(self):
        self.browser = self.enterContext(open_browser())
        self.browser.get(self.url)
        self.start("run", "p.yaml")
        self.see("#letter", "amount: required, but missing")
        self.click("#pause", "Pause")
        self.see("#state", "paused")
        self.click("#replay", "Replay")
        self.click("#yes", "Replay")
        self.see("#outcome", "30 are still queued. The pipeline is paused")
        self.click("#cancel-replay", "Cancel replay of 30")
        self.see("#ledger", "0\nPending\n33\nDead")

        (self.folder / "p.yaml").write_text(PIPELINE + "threads: 1\n")
        self.click("#letter button", "Replay this")
        self.see("#outcome", "Press Update first")
        self.assertNotIn("bycatch", self.browser.find_element(By.ID, "outcome").text)

        subprocess.run([BYCATCH, "dlq", "discard", "p.yaml", "--all"], cwd=self.folder, check=True, capture_output=True)
        self.see("#letter .pill", "discarded")
        self.assertFalse(self.browser.find_element(By.ID, "outcome").is_displayed())

    def test_it_answers_only_its_own_page(self):
        url = urlsplit(self.url)

        def status_of(method, target, **headers):
            connection = http.client.HTTPConnection(url.netloc)
            self.addCleanup(connection.close)
            connection.request(method, target, headers=headers)
            return connection.getresponse().status

        self.assertEqual(url.hostname, "127.0.0.1")
        self.assertEqual(status_of("GET", f"/?{url.query}", Host="localhost:9000"), 200)
        for target in ["/", "/api/groups", "/api/groups?token=", f"/api/groups?{url.query[:-1]}"]:
            self.assertEqual(status_of("GET", target), 403)
        discard = f"/api/discard?all&{url.query}"
        self.assertEqual(status_of("POST", discard, Host="127.0.0.1.evil.example"), 403)
        for origin in ["http://evil.example", "null", "http://127.0.0.1:1"]:
            self.assertEqual(status_of("POST", discard, Origin=origin), 403)
        self.assertEqual(status_of("GET", discard), 404)
        self.assertEqual(status_of("GET", f"/api/list?group=a%20--reveal&{url.query}"), 400)


if __name__ == "__main__":
    unittest.main()
