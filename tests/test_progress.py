import subprocess
import sys


def test_a_bar_leaves_the_start_method_open():
    program = """
import multiprocessing
from sgc_dgl.progress import progress_bar
assert list(progress_bar("Counting", range(3))) == [0, 1, 2]
print(multiprocessing.get_start_method(allow_none=True))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "None"
