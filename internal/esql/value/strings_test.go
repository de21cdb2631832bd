package value

import (
	"math/bits"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"
	"weak"

	"pgregory.net/rapid"
)

// modelled is a string, and the characters or bytes that it should have.
type modelled struct {
	Value
	units []string
}

func (m modelled) text() string { return strings.Join(m.units, "") }

func concat(a, b Value) Value {
	joined, err := Concat(a, b, nil)
	if err != nil {
		panic(err)
	}
	return joined
}

// drawString often gives sizes near that of a leaf, where the forms change.
func drawString(t *rapid.T, kind Kind) modelled {
	alphabets := [][]string{{"a", "b", " "}, {"a", " ", "é", "€", "😀"}, {" "}}
	if kind == Blob {
		alphabets = [][]string{{"a", "\x80", "\xff"}}
	}
	alphabet := rapid.SampledFrom(alphabets).Draw(t, "alphabet")
	lengths := rapid.OneOf(rapid.IntRange(0, 9), rapid.IntRange(maxLeaf-2, maxLeaf+2), rapid.IntRange(0, 8*maxLeaf))
	units := make([]string, lengths.Draw(t, "length"))
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for i := range units {
		units[i] = alphabet[random.IntN(len(alphabet))]
	}
	return modelled{newString(kind, strings.Join(units, "")), units}
}

func drawCount(t *rapid.T, m modelled) int {
	n := rapid.IntRange(0, len(m.units)).Draw(t, "count")
	if rapid.Bool().Draw(t, "from the end") {
		return len(m.units) - n
	}
	return n
}

func derive(t *rapid.T, a, b modelled) modelled {
	n := drawCount(t, a)
	switch rapid.SampledFrom([]string{"concat", "concat", "head", "skip", "tail", "private"}).Draw(t, "operation") {
	case "concat":
		return modelled{concat(a.Value, b.Value), slices.Concat(a.units, b.units)}
	case "head":
		return modelled{a.Head(n), a.units[:n]}
	case "skip":
		return modelled{a.Skip(n), a.units[n:]}
	case "tail":
		return modelled{a.Tail(n), a.units[len(a.units)-n:]}
	}
	return modelled{a.Private(), a.units}
}

func agree[T comparable](t *rapid.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func checkString(t *rapid.T, m modelled) {
	text := m.text()
	agree(t, "Raw", m.Raw(), text)
	agree(t, "Size", m.Size(), len(text))
	agree(t, "Length", m.Length(), len(m.units))
	agree(t, "Head past the end", m.Head(len(m.units)+1).Size(), len(text))
	agree(t, "Pack", string(m.Pack(nil)), string(Value{kind: m.kind, s: text}.Pack(nil)))
	trimLeft := func(s string) string { return strings.TrimLeft(s, " ") }
	agree(t, "TrimStart", m.TrimStart(trimLeft).Raw(), trimLeft(text))
	agree(t, "TrimEnd", m.TrimEnd(trimBlanks).Raw(), trimBlanks(text))
}

func checkSearches(t *rapid.T, m, part modelled) {
	text, wanted := m.text(), part.text()
	agree(t, "Index", m.Index(part.Value), strings.Index(text, wanted))
	agree(t, "LastIndex", m.LastIndex(part.Value), strings.LastIndex(text, wanted))
	agree(t, "HasPrefix", m.HasPrefix(part.Value), strings.HasPrefix(text, wanted))
	agree(t, "HasSuffix", m.HasSuffix(part.Value), strings.HasSuffix(text, wanted))
	agree(t, "compareBytes", compareBytes(m.Value, part.Value), strings.Compare(text, wanted))
	if m.kind != Character {
		return
	}
	agree(t, "compareText", compareText(m.Value, part.Value), strings.Compare(trimBlanks(text), trimBlanks(wanted)))
	short := strings.Join(part.units[:min(len(part.units), 12)], "")
	for _, pattern := range []string{short + "%", "%" + short, "%" + short + "%", "%" + short + "_%a%"} {
		expression := "(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$"
		like, _ := Like(m.Value, pattern, "")
		agree(t, "LIKE "+pattern, like, regexp.MustCompile(expression).MatchString(text))
	}
}

func TestStringsAgreeWithPlainSlices(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Kind{Character, Blob}).Draw(t, "kind")
		all := []modelled{drawString(t, kind), drawString(t, kind), drawString(t, kind), drawString(t, kind)}
		pick := func() modelled { return all[len(all)-1-rapid.IntRange(0, len(all)-1).Draw(t, "age")] }
		for range 25 {
			made := derive(t, pick(), pick())
			checkString(t, made)
			checkSearches(t, made, pick())
			from := drawCount(t, made)
			n := min(rapid.IntRange(0, 40).Draw(t, "length of the part"), len(made.units)-from)
			checkSearches(t, made, modelled{made.Skip(from).Head(n), made.units[from : from+n]})
			if made.Size() < 40*maxLeaf {
				all = append(all, made)
			}
		}
		for _, earlier := range all {
			agree(t, "an earlier value", earlier.Raw(), earlier.text())
		}
	})
}

func TestSearchesFindAPartAtEveryOffset(t *testing.T) {
	const size = 3 * maxLeaf
	part := Text("€b€")
	for at := range size {
		text := concat(concat(Text(strings.Repeat("a", at)), part), Text(strings.Repeat("a", size-at)))
		like, _ := Like(text, "%a_b_a%", "")
		if text.Index(part) != at || text.LastIndex(part) != at || like != (at > 0) {
			t.Fatalf("at %d: Index %d, LastIndex %d, LIKE %t", at, text.Index(part), text.LastIndex(part), like)
		}
	}
}

func (r *rope) leaves() int {
	if r.height == 0 {
		return 1
	}
	return r.left.leaves() + r.right.leaves()
}

// The height of a rope bounds the work of finding a position in it, and the number of its leaves bounds its memory.
func TestRopesStayShallowAndCompact(t *testing.T) {
	x, random := Text("é"), rand.New(rand.NewPCG(1, 2))
	insert := func(s Value, at int) Value { return concat(concat(s.Head(at), x), s.Skip(at)) }
	for name, turn := range map[string]func(s Value, i int) Value{
		"append":         func(s Value, _ int) Value { return concat(s, x) },
		"prepend":        func(s Value, _ int) Value { return concat(x, s) },
		"wrap":           func(s Value, _ int) Value { return concat(concat(x, s), x) },
		"rotate":         func(s Value, _ int) Value { return concat(s.Skip(1), s.Head(1)) },
		"insert":         func(s Value, _ int) Value { return insert(s, random.IntN(s.Length())) },
		"insert between": func(s Value, i int) Value { return insert(s, 2*i) },
		"delete between": func(s Value, i int) Value { return concat(s.Head(i), s.Skip(i+1)) },
	} {
		s := Text(strings.Repeat("é", 40_000))
		for i := range 20_000 {
			s = turn(s, i)
		}
		least := s.Size() / maxLeaf
		if r := s.rope(); r.leaves() > 3*least || r.height > 2*bits.Len(uint(least)) {
			t.Errorf("%s: %d bytes are in %d leaves, %d deep", name, s.Size(), r.leaves(), r.height)
		}
	}
}

func TestJoinedAndPrivateStringsDoNotKeepTheMessageAlive(t *testing.T) {
	message := strings.Repeat("é", 100*maxLeaf)
	alive := weak.Make(unsafe.StringData(message))
	short, long := Text(message).Head(9), Text(message).Head(maxLeaf)
	kept := []Value{concat(short, long), concat(long, short), short.Private(), long.Private(), Text(message).Private()}
	runtime.GC()
	if alive.Value() != nil {
		t.Error("the message is still in memory")
	}
	runtime.KeepAlive(kept)
}

func TestGoroutinesShareALongString(t *testing.T) {
	shared := Text(strings.Repeat("é", 4*maxLeaf))
	var all sync.WaitGroup
	for _, suffix := range []string{"a", "b", "c"} {
		all.Go(func() {
			got := concat(shared.Skip(maxLeaf), Text(suffix))
			if got.Raw() != strings.Repeat("é", 3*maxLeaf)+suffix {
				t.Errorf("the string that ends in %s is wrong", suffix)
			}
		})
	}
	all.Wait()
}
