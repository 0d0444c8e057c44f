#include "formats/pickle.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include "formats/pickle_objects.hpp"
#include "formats/text.hpp"
#include "kshot/core/error.hpp"

namespace kshot {
namespace {

[[noreturn]] void throw_damaged_pickle() { throw InputError("it is not a pickle, or is damaged"); }

template <class T>
T decimal_argument(std::string_view line) {
  if (line.ends_with('L')) line.remove_suffix(1);
  const std::optional<T> number = number_in<T>(line);
  if (!number) throw_damaged_pickle();
  return *number;
}

/// Protocol 0 escapes bytes as in Python source, and in a Unicode string it keeps Latin-1 as it is.
SharedBytes unescaped(std::string_view text, bool unicode) {
  constexpr std::string_view letters = "nrt";
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    uint32_t code = static_cast<uint8_t>(text[i]);
    if (code == '\\' && i + 1 < text.size()) {
      const char kind = text[++i];
      code = static_cast<uint8_t>(
          letters.find(kind) == std::string_view::npos ? kind : "\n\r\t"[letters.find(kind)]);
      if (const size_t form = std::string_view("xuU").find(kind); form != std::string_view::npos) {
        const std::string_view digits = text.substr(i + 1, 2U << form);
        std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
        i += digits.size();
      }
    }
    bytes +=
        unicode && code >= 0x80 ? utf8_of(std::u32string(1, code)) : std::string(1, static_cast<char>(code));
  }
  return SharedBytes(std::move(bytes));
}

/// The stack machine that Python's pickletools module documents. The comments give its names for the opcodes.
class PickleMachine {
 public:
  PickleMachine(ByteReader& input, std::deque<PickleValue>& values)
      : input_(input), objects_(values, input.rest().size()) {}

  PickleValue* run() {
    constexpr size_t bytes_between_releases = 64U << 20U;
    size_t released = 0;
    for (auto opcode = number<uint8_t>(); opcode != '.'; opcode = number<uint8_t>()) {
      if (!push_number(opcode) && !push_text(opcode) && !build_container(opcode) && !build_object(opcode) &&
          !keep_house(opcode)) {
        throw_damaged_pickle();
      }
      if (input_.position() - released < bytes_between_releases) continue;
      input_.rest().release_pages();
      released = input_.position();
    }
    return pop();
  }

 private:
  using List = PickleValue::List;
  using Dict = PickleValue::Dict;

  template <class T>
  T number() {
    return input_.little_endian<T>();
  }

  template <class T>
  bool push(T content) {
    return push(objects_.make(std::move(content)));
  }
  bool push(PickleValue* value) {
    stack_.push_back(value);
    return true;
  }

  PickleValue* top() const {
    if (stack_.empty()) throw_damaged_pickle();
    return stack_.back();
  }
  PickleValue* pop() { return pop(1)[0]; }
  List pop(size_t count) {
    if (count > stack_.size()) throw_damaged_pickle();
    List popped(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  List pop_to_mark() {
    if (marks_.empty()) throw_damaged_pickle();
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  bool append(const List& items) {
    auto* list = std::get_if<List>(&top()->content);
    if (list != nullptr) list->insert(list->end(), items.begin(), items.end());
    return list != nullptr || is_unread(top());
  }
  bool set_items(const List& items) {
    if (is_unread(top())) return true;
    auto* dict = std::get_if<Dict>(&top()->content);
    if (dict == nullptr || items.size() % 2 != 0) return false;
    for (size_t i = 0; i < items.size(); i += 2) dict->emplace_back(items[i], items[i + 1]);
    return true;
  }

  bool remember(size_t index) {
    if (index > input_.position()) return false;
    memo_.resize(std::max(memo_.size(), index + 1));
    memo_[index] = top();
    return true;
  }
  bool recall(size_t index) { return index < memo_.size() && memo_[index] != nullptr && push(memo_[index]); }

  /// One that needs more than 64 bits, such as PyTorch's signature, is kept as its bytes.
  bool push_long(const SharedBytes& bytes) {
    if (bytes.size() > sizeof(int64_t)) return push(bytes);
    int64_t value = bytes.size() > 0 && static_cast<int8_t>(bytes.view().back()) < 0 ? -1 : 0;
    std::ranges::copy(bytes.view(), reinterpret_cast<char*>(&value));
    return push(value);
  }

  // clang-format off
  bool push_number(uint8_t opcode) {
    switch (opcode) {
      case 'N': return push(std::monostate());                                       // NONE
      case 0x88: case 0x89: return push(int64_t{0x89 - opcode});                     // NEWTRUE, NEWFALSE
      case 'I': case 'L': return push(decimal_argument<int64_t>(input_.line()));     // INT, LONG
      case 'J': return push(int64_t{number<int32_t>()});                             // BININT
      case 'K': return push(int64_t{number<uint8_t>()});                             // BININT1
      case 'M': return push(int64_t{number<uint16_t>()});                            // BININT2
      case 0x8a: return push_long(input_.take(number<uint8_t>()));                   // LONG1
      case 0x8b: return push_long(input_.take(number<uint32_t>()));                  // LONG4
      case 'F': return push(decimal_argument<double>(input_.line()));                // FLOAT
      case 'G': return push(std::bit_cast<double>(__builtin_bswap64(number<uint64_t>())));  // BINFLOAT
      default: return false;
    }
  }

  bool push_text(uint8_t opcode) {
    switch (opcode) {
      case 'U': case 'C': case 0x8c: return push(input_.take(number<uint8_t>()));     // SHORT_BINSTRING, ...
      case 'T': case 'B': case 'X': return push(input_.take(number<uint32_t>()));     // BINSTRING, ...
      case 0x8d: case 0x8e: case 0x96: return push(input_.take(number<uint64_t>()));  // BINUNICODE8, ...
      case 'V': return push(unescaped(input_.line(), true));                          // UNICODE
      case 'S': {                                                                     // STRING
        const std::string_view quoted = input_.line();
        return quoted.size() >= 2 && push(unescaped(quoted.substr(1, quoted.size() - 2), false));
      }
      default: return false;
    }
  }

  bool build_container(uint8_t opcode) {
    switch (opcode) {
      case ']': case ')': case 0x8f: return push(List());               // EMPTY_LIST, EMPTY_TUPLE, EMPTY_SET
      case 'l': case 't': case 0x91: return push(pop_to_mark());        // LIST, TUPLE, FROZENSET
      case 0x85: case 0x86: case 0x87: return push(pop(opcode - 0x84)); // TUPLE1, TUPLE2, TUPLE3
      case 'a': return append(pop(1));                                  // APPEND
      case 'e': case 0x90: return append(pop_to_mark());                // APPENDS, ADDITEMS
      case '}': return push(Dict());                                    // EMPTY_DICT
      case 's': return set_items(pop(2));                               // SETITEM
      case 'u': return set_items(pop_to_mark());                        // SETITEMS
      case 'd': {                                                       // DICT
        const List items = pop_to_mark();
        return push(Dict()) && set_items(items);
      }
      default: return false;
    }
  }

  bool build_object(uint8_t opcode) {
    switch (opcode) {
      case 'c': case 'i': {                                             // GLOBAL, INST
        const std::string_view module = input_.line();
        PickleValue* name = objects_.look_up(module, input_.line());
        return push(opcode == 'c' ? name : objects_.call(*name, *objects_.make(pop_to_mark())));
      }
      case 'o': {                                                       // OBJ
        const List call = pop_to_mark();
        return !call.empty() && is_unread(call[0]) && push(call[0]);
      }
      case 0x93: {                                                      // STACK_GLOBAL
        const List name = pop(2);
        return push(objects_.look_up(name[0]->text(), name[1]->text()));
      }
      case 'R': case 0x81: case 0x92: {                                 // REDUCE, NEWOBJ, NEWOBJ_EX
        const List call = pop(opcode == 0x92 ? 3 : 2);
        return push(objects_.call(*call[0], *call[1]));
      }
      case 'b': {                                                       // BUILD
        const List pair = pop(2);
        objects_.set_state(*pair[0], *pair[1]);
        return push(pair[0]);
      }
      case 'Q': return push(objects_.storage(*pop()));                  // BINPERSID
      default: return false;
    }
  }

  bool keep_house(uint8_t opcode) {
    switch (opcode) {
      case 0x80: return number<uint8_t>() <= 5;                            // PROTO
      case 0x95: number<uint64_t>(); return true;                          // FRAME
      case 0x98: return true;                                              // READONLY_BUFFER
      case '(': marks_.push_back(stack_.size()); return true;              // MARK
      case '0': pop(); return true;                                        // POP
      case '1': pop_to_mark(); return true;                                // POP_MARK
      case 'p': return remember(decimal_argument<size_t>(input_.line()));  // PUT
      case 'q': return remember(number<uint8_t>());                        // BINPUT
      case 'r': return remember(number<uint32_t>());                       // LONG_BINPUT
      case 0x94: return remember(memo_.size());                            // MEMOIZE
      case 'g': return recall(decimal_argument<size_t>(input_.line()));    // GET
      case 'h': return recall(number<uint8_t>());                          // BINGET
      case 'j': return recall(number<uint32_t>());                         // LONG_BINGET
      default: return false;
    }
  }
  // clang-format on

  ByteReader& input_;
  PickleObjects objects_;
  List stack_;
  List memo_;
  std::vector<size_t> marks_;
};

}  // namespace

Pickle::Pickle(ByteReader& input) {
  refuse_web_page(input.rest().view());
  root_ = PickleMachine(input, values_).run();
}

std::map<std::string, ElementType> Pickle::storage_types() const {
  std::map<std::string, ElementType> types;
  for (const auto& value : values_) {
    if (const PickledTensor* tensor = value.tensor()) types[tensor->storage] = tensor->type;
  }
  return types;
}

}  // namespace kshot
