import datetime
import io
import json
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from darebench_core.errors import BadInput
from darebench_core.tables import read_table

CLEAN = 'item,unit price\n"Café, große",1234.5\nThé,0.25\n'
EXPECTED = [("Café, große", Decimal("1234.5")), ("Thé", Decimal("0.25"))]


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell, form in formats:
            sheet[cell].number_format = form
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, numbers=True):
        path = tmp_path / "my prices.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_table(path, {"item": (), "price": ("unit price",)}, ("item", "price"), ("price",))
        return [(row["item"], table.number(row, "price") if numbers else row["price"]) for row in table.rows]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        "ITEM\tUnit_Price\r\nCafé, große\t1 234,5\r\nThé\t,25".encode("utf-16"),
        "sep=;\nPrices, 2026;;\n;;\n Item ;Price;\n;;\nCafé, große;1.234,50 €;\n\nThé;0,25;\n;;\n".encode(
            "cp1252"
        ),
        'price , note , item\n "$1,234.50" , x , "Café, große" \n2.5e-1,,Thé',
        CLEAN.replace("Thé", "item,unit price\nThé"),
        "| item | price |\n|---|--:|\n| Café, große | 1234.5 |\n| Thé | 0.25 |\n",
        workbook(
            [["#REF!"]], [["item", "price", "share"], *([*row, "#N/A"] for row in EXPECTED), ["", "", "=1/0"]]
        ),
        '{"item": "Café, große", "price": 1234.5, "more": {}}\n\n{"price": "0.25", "item": "Thé"}\n',
        json.dumps([{"Item": item, "Price": float(price)} for item, price in EXPECTED], indent=1),
        workbook([["Notes"]], [["Prices"], [], [None, "Item", "Price"], *([None, *row] for row in EXPECTED)]),
    ],
    ids=range(12),
)
def test_a_table_as_people_save_it_gives_the_clean_tables_values(read, saved):
    assert read(saved) == EXPECTED


@pytest.mark.parametrize(
    ("text", "code_page"),
    [
        ("Сколько стоит билет на поезд из Москвы в Казань в первом классе", "cp1251"),
        ("从北京到上海的火车票多少钱，这个问题的答案是什么", "gbk"),
        ("東京から大阪までの切符はいくらですか、答えを書いてください", "cp932"),
        ("Ile kosztuje bilet z Łodzi do Gdańska, jeśli podróżuję pierwszą klasą", "cp1250"),
        ("Şişli'den Iğdır'a giden biletin fiyatı kaç liradır, yanıtı yazınız", "cp1254"),
        ("Цена", "cp1251"),
    ],
)
def test_another_code_page_is_read_rightly_or_refused_but_never_garbled(read, text, code_page):
    try:
        assert read(f"item;price\n{text};1\n".encode(code_page)) == [(text, 1)]
    except BadInput as error:
        assert "Save it as CSV UTF-8" in str(error)


def test_the_other_numbers_settle_what_a_separator_means(read):
    assert read("item;price\na;1.234\nb;0,5")[0][1] == 1234
    assert read("item;price\na;1.234\nb;0.5")[0][1] == Decimal("1.234")
    assert read('item,price\na,"1,234"\nb,(5)') == [("a", 1234), ("b", -5)]


@pytest.mark.parametrize(
    ("value", "form"), [(0.125, "0.0%_);\\(0.0%\\)"), (12.5, "0.0\\%"), (12.5, '0.0" %"')]
)
def test_an_excel_percentage_is_scaled_only_where_excel_scales_it(read, value, form):
    saved = workbook([["item", "price"], ["a", value]], formats=[("B2", form)])
    assert read(saved, numbers=False) == [("a", "12.5%")]


def test_excel_cells_read_as_they_are_shown(read):
    values = [0.1 + 0.2, 0.125, 420, datetime.date(2026, 3, 4), True]
    saved = workbook(
        [["item", "price"], *(["a", it] for it in values)], formats=[("B3", "0.0%"), ("B4", "00000")]
    )
    assert [price for _, price in read(saved, numbers=False)] == [
        "0.3",
        "12.5%",
        "00420",
        "2026-03-04",
        "TRUE",
    ]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("item;price\na;1.234", "row 2, price: '1.234' could be 1.234 or 1234"),
        ('item,price\na,"1,234"\nb,"0,5"', "could be 1234 or 1.234"),
        ("item,price\na,1.2.3", "row 2, price: '1.2.3' is not a number"),
        ("item,price\na,NaN", "is not a number"),
        ("item,price\n\na,1,5", "row 3: has more cells than the header"),
        ('item,price\n"a,1\nb,2', "row 2: a quote is misplaced or never closed"),
        ("item,prise\na,1", "Did you mean 'price' for 'prise'?"),
        ("item,price,Unit price\na,1,2", "both mean 'price'"),
        ("item,price\n", "no rows"),
        ("", "has no column 'item'"),
        ('{"item": "a", "price": 1}\n{"item": ', "line 2: is not valid JSON"),
        (workbook([["item", "price"], ["a", "=1+1"]]), "B2: is a formula with no saved value"),
        (workbook([["item", "price"], ["a", "#N/A"]]), "B2: holds the error #N/A"),
        (workbook([["item", "price"], ["a", 1], ["=A2", "=B2"]]), "A3: is a formula with no saved value"),
        ('{"item": [{"role": "user", "content": "a"}], "price": 1}', "row 1, item: holds an object"),
        (workbook(*[[["item", "price"], ["a", 1]]] * 2), "each hold such a table"),
        (workbook([["item"]])[:900], "cannot be read as an Excel workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Save it as .xlsx"),
    ],
    ids=range(18),
)
def test_what_is_ambiguous_or_broken_gets_a_message_that_names_the_cause(read, saved, said):
    with pytest.raises(BadInput) as raised:
        read(saved)
    assert said in str(raised.value)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [b"item", b"price", b"item;price\n", b"1e999", *(bytes([c]) for c in b',;"\n1.{[ \xe9\0')]
        )
    )
)
def test_any_bytes_are_read_or_refused(read, pieces):
    try:
        assert all(price.is_finite() for _, price in read(b"".join(pieces)))
    except BadInput as error:
        assert error.file
