def run(script, body, ctx=None, data=None, **options):
    """Run some Lua as `enter`, from line 2 of a script, and give the state's data afterwards."""
    state = script(f"function enter(self, ctx)\n{body}\nend", **options)(data or {})
    state.enter(ctx)
    return state.data
