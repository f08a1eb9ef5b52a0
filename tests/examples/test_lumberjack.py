from examples import lumberjack

# By day he would stop to eat again at tick 17.
TRACE = """\
 1 push ChopWood > FetchAxe
 2 push ChopWood > FetchAxe > WalkToShed
 4 pop  ChopWood > FetchAxe
 6 pop  ChopWood
 7 push ChopWood > WalkToForest
 8 push ChopWood > WalkToForest > Eat
 9 pop  ChopWood > WalkToForest
13 pop  ChopWood
15 push ChopWood > Flee
night falls
16 pop  ChopWood
17 push ChopWood > WalkToForest
18 go   GoHome
Jack(x=0, has_axe=True, wood=1, hunger=10)
"""


def test_needs_and_interruptions_stack_up_and_unwind_last_in_first_out(capsys):
    lumberjack.main()
    assert capsys.readouterr().out == TRACE
