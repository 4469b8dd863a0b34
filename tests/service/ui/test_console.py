from threading import Thread

import numpy as np
import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from service.api.app import App
from service.settings import Settings
from tests.harness import blobs, quick_job, slow_job

MARKUP = "<img src=x onerror=alert(1)>"


def drop(page, name, text):
    expect(page.get_by_text("Drop a file here")).to_be_visible()
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.querySelector(".drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [name, text])


def picture(page, name):
    return page.get_by_role("img", name=name)


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def test_from_a_dropped_file_to_an_explained_answer(visit, server):
    X, y = blobs(80, labels=("<b>no</b>", "it's"))
    lines = [
        f"{label},{a:.3f},{b:.3f},{['<i>', 'plain'][i // 2 % 2]}"
        for i, ((a, b), label) in enumerate(zip(X, y, strict=True))
    ]
    page = visit("train")
    drop(page, "Console Walk.csv", "\n".join([f"answer,{MARKUP},noise,__proto__", *lines]))
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_be_visible()
    page.get_by_label("Predict answer").check()
    page.get_by_label("Use noise as").select_option("ignore")
    page.get_by_label("Learn probabilities").check()
    press(page, "Start training")
    for name in ("Tuning heat map", "ROC curve"):
        expect(picture(page, name)).to_be_visible()
    expect(picture(page, "Confusion matrix")).to_contain_text("<b>no</b>")
    assert server.http.get("/v1/models/console-walk").json()["report"]["columns"] == {
        MARKUP: "number",
        "__proto__": "category",
    }

    page.get_by_role("link", name="Open version 1").click()
    page.get_by_label("Try a record").check()
    page.get_by_label(MARKUP).fill("-9.5")
    page.get_by_label("__proto__").select_option("<i>")
    press(page, "Predict")
    (expected,) = server.predict("console-walk", [[-9.5, "<i>"]])["predictions"]
    expect(page.locator(".figures dd")).to_have_text(expected)
    expect(picture(page, "Local effects")).to_contain_text(MARKUP[:15])
    expect(picture(page, "Probabilities")).to_contain_text("it's")
    assert page.locator("main img, main i, main td b b").count() == 0

    page.get_by_label("Traffic").check()
    expect(picture(page, "Drift")).to_contain_text("100%")
    expect(page.locator(".figures dd").first).to_have_text("4since the service started")


def test_a_regression_on_a_phone(visit):
    x = np.linspace(0, 6, 90)
    page = visit("train", viewport={"width": 360, "height": 740}, is_mobile=True)
    text = "x,y\n" + "\n".join(f"{a:.3f},{np.sin(a):.3f}" for a in x)
    page.locator("[type=file]").set_input_files(
        {"name": "console-wave.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    page.get_by_label("Search for the best").uncheck()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("C", exact=True).fill("7")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open version 1").click()
    expect(page.get_by_role("cell", name="C 7")).to_be_attached()
    expect(picture(page, "Residuals").locator("circle")).to_have_count(90)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refusal_is_shown_in_the_api_s_words(visit):
    page = visit("train")
    drop(page, "nothing.csv", "a,b\n")
    expect(page.get_by_role("alert")).to_contain_text("nothing.csv: ")
    page.goto(page.url.replace("train", "models/absent"))
    expect(page.get_by_role("alert")).to_have_text("There is no model named 'absent'.")


def test_a_job_is_watched_and_cancelled(visit, server):
    page = visit("jobs")
    job = server.submit(slow_job("console-slow"))
    try:
        page.get_by_role("link", name="console-slow").click()
        expect(picture(page, "KKT gap")).to_be_visible()
        press(page, "Cancel the job")
        expect(page.get_by_role("heading", level=1)).to_contain_text("cancelled")
        assert server.job(job)["state"] == "cancelled"
    finally:
        server.http.post(f"/v1/jobs/{job}:cancel")


def test_compact_compare_promote_and_roll_back(visit, server):
    X, y = blobs(400)
    text = "a,b,y\n" + "\n".join(f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True))
    dataset = server.http.post("/v1/datasets", content=text).json()["id"]
    server.train({"model": "console-versions", "dataset": dataset, "target": "y"})
    page = visit("models")
    page.get_by_role("link", name="console-versions").click()
    page.get_by_label("Compact", exact=True).check()
    press(page, "Start compacting")
    expect(picture(page, "Agreement by class")).to_be_visible()
    page.get_by_role("link", name="Open version 2").click()

    def served():
        return server.predict("console-versions", [[0, 0]])["version"]

    row = page.get_by_role("row", name="agreement with v1")
    expect(row).to_contain_text("candidate")
    assert served() == 1
    row.get_by_role("button", name="Promote").click()
    page.get_by_role("dialog").get_by_role("button", name="Promote").click()
    expect(row).to_contain_text("production")
    assert served() == 2
    press(page, "Roll back to version 1")
    expect(page.get_by_text("Version 1 is now in production")).to_be_visible()
    assert served() == 1


def test_a_version_with_other_inputs_is_promoted_only_after_a_warning(visit, server):
    server.train(quick_job("console-wider", alias="production"))
    server.train(quick_job("console-wider", width=3))
    page = visit("models/console-wider")
    press(page, "Promote")
    page.get_by_role("dialog").get_by_role("button", name="Promote").click()
    expect(page.get_by_role("dialog")).to_contain_text("differs from version 1 in its inputs")
    press(page, "Promote all the same")
    expect(page.get_by_text("Version 2 is now in production")).to_be_visible()


@pytest.fixture
def keyed(home):
    """The address of a service with keys, under a root path. It runs no jobs, so a thread can serve it."""
    app = App(Settings(home=home, admin_keys="secret", predict_keys="weak", root_path="/svm"))
    with make_server("127.0.0.1", 0, app, threaded=True) as http:
        Thread(target=http.serve_forever).start()
        yield f"http://127.0.0.1:{http.port}/svm"
        http.shutdown()


def test_it_asks_for_the_key_under_a_root_path(visit, keyed):
    page = visit(url=keyed)
    for key, refusal in (("wrong", "Send a valid key"), ("weak", "needs an admin key"), ("secret", None)):
        page.get_by_label("Admin key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(refusal or "Hinge loss")).to_be_visible()
    press(page, "Publish this model")
    command = page.locator("dialog pre").inner_text()
    assert "/svm/v1/models/playground/versions/1:predict" in command
    assert "$SVMSERVE_KEY" in command
    assert "secret" not in command
