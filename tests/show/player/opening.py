"""Opening a player in the test's browser."""


def opened(page, folder, stepper, step=None, **options):
    stepper.save(folder / "player.html", **options)
    if page.url != "about:blank":
        page.goto("about:blank")
    page.goto((folder / "player.html").as_uri() + ("" if step is None else f"#step={step}"))
    page.wait_for_selector(".tgl-caption strong")
    return page


def choose(page, name):
    """What the player says of the connection with this name."""
    page.get_by_role("combobox", name="Connection").select_option(name)
    return page.get_by_role("status").inner_text().replace("−", "-")


def resize(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
