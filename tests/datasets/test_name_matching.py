from facereel.datasets.name_matching import find_name_matches, parse_numeric_id


def test_names_match_across_case_accents_and_separators():
    candidates = ["josé maría", "Søren-K", "001", "0_1", "Al_Gore_Jr", "李娜", "王"]
    subjects = ["Jose_Maria", "SOREN_K", "001", "0_1", "Al_Gore", "李娜"]
    assert find_name_matches(candidates, subjects) == ["Søren-K", "josé maría", "李娜"]


def test_names_match_in_any_word_order():
    candidates = ["Nan_Wang", "Choi_Sung-hong", "Gore, Al", "Nan_Wang_Jr", "cam_1_2"]
    subjects = ["Wang_Nan", "Sung_Hong_Choi", "Al_Gore", "cam_2_1"]
    assert find_name_matches(candidates, subjects) == ["Choi_Sung-hong", "Gore, Al", "Nan_Wang"]


def test_known_alias_matches():
    candidates = ["Hassan_Wirajuda", "Hassan_Nasrallah"]
    assert find_name_matches(candidates, ["Hasan Wirayuda"]) == ["Hassan_Wirajuda"]


def test_numeric_id_loses_leading_zeros_and_zero_fraction():
    texts = ["007", "7.0", "07,00", "000", "7.000", "7a", ""]
    assert list(map(parse_numeric_id, texts)) == ["7", "7", "7", "0", None, None, None]
