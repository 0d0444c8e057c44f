import re


def test_doctor_checks_the_operators_and_sums_over_real_ranks(kshot):
    report = kshot("doctor", "--ranks", 3).stdout
    assert re.search(r"^ok +operators, cpu +[1-9]\d* comparisons", report, re.MULTILINE)
    assert re.findall(r"^ok +rank (\d)", report, re.MULTILINE) == ["0", "1", "2"]
    assert len(re.findall(r"^ok +all-reduce, cpu +MPI summed 16 MiB over 3 ranks", report, re.MULTILINE)) == 1


def test_doctor_says_that_it_skipped_the_gpu(kshot):
    report = kshot("doctor", "--ranks", 1, env={"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert re.search(r"^skipped +gpu, NCCL", report, re.MULTILINE)
    assert "sends nothing" in report
