"""Driving the replay page."""

from pathlib import Path

SAMPLES = Path(__file__).parents[1]
PATIENCE = 60  # seconds; only a test that fails waits that long
MARKUP = "</script><img src=x onerror=\"document.title='ran'\">{{data}}"


class Replay:
    def __init__(self, page):
        self.page = page

    def at(self, agent, frame):
        self.page.wait_for_selector(f'body[data-shown="{agent}:{frame}"]')
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        return self

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def box(self, selector):
        return self.page.locator(selector).first.bounding_box()

    def wait_for_text(self, selector, text):
        script = "([selector, text]) => document.querySelector(selector)?.textContent === text"
        self.page.wait_for_function(script, arg=[selector, text])
        return self

    @property
    def view(self):
        """The frames at the two edges of the lanes."""
        return [int(end) for end in self.page.get_attribute("#lanes", "data-view").split(",")]

    def lane_point(self, row, share):
        lanes, height = self.box("#lanes"), self.box("#names button")["height"]
        return lanes["x"] + lanes["width"] * share, lanes["y"] + (row + 0.5) * height

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()

    def lane_colour(self, row, share, depth=0.68):
        """The colour that far along a lane and down it; by default, just below its text."""
        script = """([row, share, depth]) => {
            const lanes = document.getElementById("lanes");
            const y = (row + depth) * document.querySelector("#names button").offsetHeight;
            const pixel = lanes.getContext("2d").getImageData(lanes.width * share, y, 1, 1).data;
            return pixel[3] ? `rgb(${pixel.slice(0, 3).join(", ")})` : null;
        }"""
        return self.page.evaluate(script, [row, share, depth])

    def colours(self):
        """The legend's colour of each state."""
        script = "all => all.map(each => [each.textContent, each.firstChild.style.backgroundColor])"
        return dict(self.page.locator("#legend-states > span").evaluate_all(script))

    def pause(self, game):
        """Returns the tick that the game stands at."""
        self.page.click("#pause")
        self.wait_for_text("#status", "Paused")
        return game.call(lambda: game.world.ticks)

    def add_breakpoint(self, kind, name, who="any"):
        self.page.select_option("#break-who", who)
        self.page.select_option("#break-kind", kind)
        if kind == "writes":
            self.page.fill("#break-key", name)
        else:
            self.page.select_option("#break-state", name)
        self.page.click("#break-add")

    def is_in_sight(self, selector, within):
        inner, outer = self.box(selector), self.box(within)
        top, bottom = outer["y"] - 1, outer["y"] + outer["height"] + 1
        return top <= inner["y"] and inner["y"] + inner["height"] <= bottom
