import pytest

from browser import Browser
from support.exports import export, shop
from support.programs import load


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def show(browser):
    """Opens the page of some recordings. Any message in the console fails the test."""
    def show(*files, options=(), width=1400):
        load(*files)
        export("html", "-o", "page.html", *options)
        browser.resize(width, 860)
        return browser.open("page.html")

    yield show
    assert browser.console() == []


@pytest.fixture
def page(show):
    return show(shop().write())
