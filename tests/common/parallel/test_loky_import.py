import subprocess
import sys


def test_importing_loky_preserves_joblib_context():
    script = """
import multiprocessing, joblib
import actlets_common.parallel.loky_worker
print(type(multiprocessing.get_context("loky")).__module__)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).startswith("joblib.")
