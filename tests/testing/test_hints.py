from aikit.testing.spaces.hints import hint_of


def test_every_constant_of_a_function_is_a_hint_however_python_stores_it():
    def is_odd(ctx):
        """This text is no constant of the condition."""
        return ctx.a == 7 or ctx.b == 77 or ctx.c in (2, 3) or ctx.d == -1 or ctx.e == ""

    assert hint_of(is_odd).constants == [7, 77, 2, 3, -1, ""]


def test_so_are_those_of_a_nested_function_and_one_that_is_returned():
    def reach(ctx):
        if ctx.weapons:
            return ctx.best(lambda weapon: weapon.length * 5 + 300)
        return 4

    assert hint_of(reach).constants == [5, 300, 4]
