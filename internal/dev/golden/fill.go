package golden

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Full returns a pointer to a value of type t with every field set and one element in each slice and map.
//
// A value depends only on its type, so renaming a Go field or adding another changes nothing else. A number shows
// its kind and size: an int32 is -32, a uint64 is 64 and a float64 is 64.5. A recursive type ends where it recurs.
func Full(t reflect.Type) any { return filler{setLeaves: true}.sample(t) }

// Sparse returns a pointer to a value of type t that holds the same structs as [Full], with all their other fields
// zero. Its JSON shows which fields are omitted, or null, when they are empty.
func Sparse(t reflect.Type) any { return filler{}.sample(t) }

// fixed has the values of the types that cannot be filled by their kind.
var fixed = map[reflect.Type]any{
	reflect.TypeFor[time.Time]():       time.Date(2001, 2, 3, 4, 5, 6, 7, time.UTC),
	reflect.TypeFor[time.Duration]():   time.Second,
	reflect.TypeFor[json.RawMessage](): json.RawMessage(`{"raw":"json"}`),
	reflect.TypeFor[[]byte]():          []byte("bytes"),
	reflect.TypeFor[any]():             "any",
}

type filler struct {
	setLeaves bool
	enclosing []reflect.Type // the structs that are being filled
}

func (f filler) sample(t reflect.Type) any {
	pointer := reflect.New(t)
	f.fill(pointer.Elem())
	return pointer.Interface()
}

func (f filler) fill(v reflect.Value) {
	t := v.Type()
	inner := innerStruct(t)
	if inner == nil && !f.setLeaves || slices.Contains(f.enclosing, inner) {
		return
	}
	if value, ok := fixed[t]; ok {
		v.Set(reflect.ValueOf(value))
		return
	}
	switch t.Kind() {
	case reflect.Struct:
		f.enclosing = append(f.enclosing, t)
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				f.fill(value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		f.fill(v.Index(0))
	case reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	case reflect.Map:
		key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		setScalar(key, "key")
		f.fill(element)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, element)
	default:
		setScalar(v, "text")
	}
}

// innerStruct returns the struct type that t is, points to or is a collection of, or nil if there is none.
func innerStruct(t reflect.Type) reflect.Type {
	if _, ok := fixed[t]; ok {
		return nil
	}
	switch t.Kind() {
	case reflect.Struct:
		return t
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return innerStruct(t.Elem())
	default:
		return nil
	}
}

func setScalar(v reflect.Value, text string) {
	switch t := v.Type(); {
	case t.Kind() == reflect.String:
		v.SetString(text)
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(-int64(t.Bits()))
	case v.CanUint():
		v.SetUint(uint64(t.Bits()))
	case v.CanFloat():
		v.SetFloat(float64(t.Bits()) + 0.5)
	default:
		panic(fmt.Sprintf("cannot make a sample of type %v", t))
	}
}
