package value

import (
	"strings"
	"testing"
)

func TestCasts(t *testing.T) {
	for _, row := range rows(`
		NULL | DATE | NULL
		TRUE | CHARACTER | 'TRUE'
		X'4A42' | CHARACTER | 'X'4a42''
		B'01' | CHARACTER | 'B'01''
		DATE '2031-05-06' | CHARACTER | 'DATE '2031-05-06''
		INTERVAL '5' DAY | CHARACTER | 'INTERVAL '5' DAY'
		' +12 ' | INTEGER | 12
		'1.5' | INTEGER | S22018 not a whole number
		'' | INTEGER | S22018
		'1_000' | FLOAT | S22018
		'NaN' | DECIMAL | S22018
		'9223372036854775808' | INTEGER | S22003
		'1E999999999' | FLOAT | S22003
		'1.005' | DECIMAL(5,2) | 1.00
		'False' | BOOLEAN | FALSE
		'unknown' | BOOLEAN | NULL
		'1' | BOOLEAN | S22018
		'4a42' | BLOB | X'4a42'
		'x'4A'' | BLOB | X'4a'
		'B'01'' | BIT | B'01'
		'DATE '2031-05-06'' | DATE | DATE '2031-05-06'
		'2031-05-06' | TIMESTAMP | TIMESTAMP '2031-05-06 00:00:00'
		'2031-05-06T07:08:09.123456789Z' | TIMESTAMP | TIMESTAMP '2031-05-06 09:08:09.123456'
		'2031-05-06T00:08:09+02:00' | GMTTIMESTAMP | GMTTIMESTAMP '2031-05-05 22:08:09'
		'0001-01-01T00:00:00+02:00' | GMTTIMESTAMP | S22007 the year 0
		'65' | INTERVAL YEAR | INTERVAL '65' YEAR
		'interval -'2' day' | INTERVAL HOUR | INTERVAL '-48' HOUR
		'INTERVAL '1:02' HOUR TO MINUTE' | INTERVAL | INTERVAL '1:02' HOUR TO MINUTE
		'5' | INTERVAL | S99999 needs a qualifier

		2.5 | INTEGER | 2
		-3.5 | INTEGER | -4
		0.6 | INTEGER | 1
		0.06 | INTEGER | 0
		35e-1 | INTEGER | 4
		9223372036854775807.5 | INTEGER | S22003
		1e19 | INTEGER | S22003
		FLOAT 'NaN' | INTEGER | S22003
		FLOAT 'INF' | DECIMAL | S22003
		1e-1 | DECIMAL | 0.1
		7 | DECIMAL(5,2) | 7.00
		0.006 | DECIMAL(2,2) | 0.01
		-0.0006 | DECIMAL(2,2) | 0.00
		999.995 | DECIMAL(5,2) | S22003 does not fit DECIMAL(5, 2)
		1 | DECIMAL(35,2) | S99999 the precision is 1 to 34
		DECIMAL '1e400' | FLOAT | S22003
		1 | BOOLEAN | S99999 INTEGER cannot be cast to BOOLEAN
		1.5 | BLOB | S99999

		258 | BLOB | X'0000000000000102'
		X'FFFFFFFFFFFFFFFE' | INTEGER | -2
		X'FF' | INTEGER | 255
		X'000000000000000001' | INTEGER | S22018
		5 | BIT | B'` + strings.Repeat("0", 61) + `101'
		B'` + strings.Repeat("0", 61) + `101' | INTEGER | 5
		B'101' | INTEGER | S22018 64 bits
		X'A1' | BIT | B'10100001'
		B'10100001' | BLOB | X'a1'
		B'101' | BLOB | S22018 whole number of bytes

		DATE '2031-05-06' | TIMESTAMP | TIMESTAMP '2031-05-06 10:20:30'
		DATE '2031-05-06' | GMTTIMESTAMP | GMTTIMESTAMP '2031-05-06 08:20:30'
		TIME '01:00:00' | TIMESTAMP | TIMESTAMP '2031-07-15 01:00:00'
		TIME '01:00:00' | GMTTIME | GMTTIME '23:00:00'
		TIMESTAMP '1931-05-06 07:08:09' | DATE | DATE '1931-05-06'
		TIMESTAMP '1931-05-06 07:08:09' | TIME | TIME '07:08:09'
		TIMESTAMP '2031-03-30 02:30:00' | TIME | TIME '02:30:00'
		TIMESTAMP '2031-01-06 07:00:00' | GMTTIMESTAMP | GMTTIMESTAMP '2031-01-06 06:00:00'
		GMTTIMESTAMP '2031-07-06 23:00:00' | DATE | DATE '2031-07-07'
		DATE '2031-05-06' | TIME | S99999
		DATE '2031-05-06' | INTERVAL DAY | S99999

		90 | INTERVAL MINUTE | INTERVAL '90' MINUTE
		1.25 | INTERVAL SECOND | INTERVAL '1.25' SECOND
		90 | INTERVAL HOUR TO MINUTE | S99999
		INTERVAL '90' MINUTE | INTERVAL HOUR TO MINUTE | INTERVAL '1:30' HOUR TO MINUTE
		INTERVAL '23' MONTH | INTERVAL YEAR | INTERVAL '1' YEAR
		INTERVAL '23' MONTH | INTERVAL DAY | S99999
		INTERVAL '20' YEAR | INTEGER | 20
		INTERVAL '1.25' SECOND | FLOAT | 1.25E+0
		INTERVAL '1:30' HOUR TO MINUTE | INTEGER | S99999`) {
		expect(t, row[0]+" AS "+row[1], show(Cast(literal(t, row[0]), typeNamed(t, row[1]), CastOptions{}, berlin(t))), row[2])
	}
}

func TestCastsFromParts(t *testing.T) {
	for _, row := range rows(`
		2031, '5', 6.0 | DATE | DATE '2031-05-06'
		7, 8, 9.25 | GMTTIME | GMTTIME '07:08:09.250000'
		2031, 5, 6, 7, 8, 9 | TIMESTAMP | TIMESTAMP '2031-05-06 07:08:09'
		DATE '2031-05-06', TIME '07:08:09' | TIMESTAMP | TIMESTAMP '2031-05-06 07:08:09'
		DATE '2031-05-06', GMTTIME '07:08:09' | GMTTIMESTAMP | GMTTIMESTAMP '2031-05-06 07:08:09'
		1, 2 | INTERVAL YEAR TO MONTH | INTERVAL '1-02' YEAR TO MONTH
		1, 2, 3, 4.5 | INTERVAL DAY TO SECOND | INTERVAL '1 02:03:04.5' DAY TO SECOND
		2031, NULL, 6 | DATE | NULL
		2031, 13, 6 | DATE | S22008 no month 13
		1e300, 1, 1 | DATE | S22008
		2031, 5 | DATE | S99999 INTEGER and INTEGER
		1, 2 | INTERVAL DAY | S99999
		1, 2 | CHARACTER | S99999`) {
		var parts []Value
		for source := range strings.SplitSeq(row[0], ", ") {
			parts = append(parts, literal(t, source))
		}
		expect(t, row[0]+" AS "+row[1], show(CastParts(parts, typeNamed(t, row[1]), berlin(t))), row[2])
	}
}

func TestCodePagesBothWays(t *testing.T) {
	for _, row := range rows(`
		'é€' | 1208 | NULL | X'c3a9e282ac'
		'é' | NULL | 546 | X'c3a9'
		'é' | '819' | NULL | X'e9'
		'é' | 437 | NULL | X'82'
		'ø' | 850 | NULL | X'9b'
		'€' | 1252 | NULL | X'80'
		'A[!]¢¬^|' | 37 | NULL | X'c1ba5abb4a5fb04f'
		'A[!]¢¬^|' | 500 | NULL | X'c14a4f5ab0ba5fbb'
		'A[' | 1047 | NULL | X'c1ad'
		'€[' | 1140 | NULL | X'9fba'
		'€[' | 1148 | NULL | X'9f4a'
		'A😀�' | 1200 | NULL | X'0041d83dde00fffd'
		'A' | 13488 | 546 | X'4100'
		'A' | 1201 | 546 | X'0041'
		'A' | 1202 | NULL | X'4100'
		'A' | 1232 | NULL | X'00000041'
		'あ' | 943 | NULL | X'82a0'
		'A' | 367 | NULL | B'01000001'
		258 | NULL | 546 | X'0201000000000000'
		258 | NULL | 273 | X'0000000000000102'`) {
		plain, data := literal(t, row[0]), literal(t, row[3])
		options := CastOptions{CCSID: literal(t, row[1]), Encoding: literal(t, row[2])}
		expect(t, strings.Join(row, " "), show(Cast(plain, data.typ(), options, nil)), row[3])
		expect(t, strings.Join(row, " "), show(Cast(data, plain.typ(), options, nil)), row[0])
	}
}

func TestCodePagesLoseNothingSilently(t *testing.T) {
	for _, row := range rows(`
		'a€' | BLOB | 819 | NULL | S22018 CCSID 819 has no character U+20AC
		'aé' | BLOB | 367 | NULL | S22018 U+00E9
		X'41FF' | CHARACTER | 1208 | NULL | S22018 at byte 2
		X'4180' | CHARACTER | 367 | NULL | S22018 at byte 2
		X'004100' | CHARACTER | 1200 | NULL | S22018 at byte 3
		X'D83D0041' | CHARACTER | 1200 | NULL | S22018
		X'82' | CHARACTER | 943 | NULL | S22018
		'a' | BLOB | 4711 | NULL | S99999 CCSID 4711 is not supported
		X'' | CHARACTER | 4711 | NULL | S99999 CCSID 4711 is not supported
		'a' | BLOB | TRUE | NULL | S99999 CCSID cannot be applied to BOOLEAN
		'a' | BLOB | 1208 | 1208 | S99999 ENCODING 1208`) {
		options := CastOptions{CCSID: literal(t, row[2]), Encoding: literal(t, row[3])}
		expect(t, strings.Join(row[:4], " "), show(Cast(literal(t, row[0]), typeNamed(t, row[1]), options, nil)), row[4])
	}
}
