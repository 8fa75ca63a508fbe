// The field types of the generated messages, and their encoding.
#pragma once

#include <cstdint>
#include <cstring>
#include <msgpack.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace npumux {

// Handles and device addresses are numbers to the daemon, and pointers to the program.
inline int64_t as_number(const void* pointer) { return reinterpret_cast<intptr_t>(pointer); }
inline void* as_pointer(int64_t number) { return reinterpret_cast<void*>(number); }

template <class T>
void pack_onto(std::string& packed, const T& value) {
  struct Sink {
    std::string& text;
    void write(const char* data, size_t size) { text.append(data, size); }
  } sink{packed};
  msgpack::pack(sink, value);
}

template <class Message>
std::string encode(const Message& message, std::string prefix = {}) {
  pack_onto(prefix, std::pair<int, const Message&>(Message::KIND, message));
  return prefix;
}

// Unpacks a message. msgpack allocates whatever an array's header claims, so claims are limited.
inline msgpack::object_handle unpack(std::string_view packed) {
  constexpr size_t DEPTH = 32;
  const size_t most = packed.size();
  const msgpack::unpack_limit limit(most, most, most, most, most, DEPTH);
  return msgpack::unpack(packed.data(), most, nullptr, nullptr, limit);
}

struct Bytes {
  std::string data;

  template <class Record>
  static Bytes of(const Record& record) {
    return {{reinterpret_cast<const char*>(&record), sizeof record}};
  }

  template <class Packer>
  void msgpack_pack(Packer& packer) const {
    const auto size = static_cast<uint32_t>(data.size());
    packer.pack_bin(size).pack_bin_body(data.data(), size);
  }
  void msgpack_unpack(const msgpack::object& object) { object.convert(data); }
};

// An array of values of any types, kept packed.
class Values {
 public:
  template <class... Items>
  static Values of(const Items&... items) {
    Values values;
    (values.add(items), ...);
    return values;
  }

  template <class Item>
  static Values each(const std::vector<Item>& items) {
    Values values;
    for (const Item& item : items) values.add(item);
    return values;
  }

  template <class Item>
  void add(const Item& item) {
    if constexpr (std::is_pointer_v<Item>) {
      add(reinterpret_cast<uintptr_t>(item));
    } else if constexpr (std::is_enum_v<Item>) {
      add(static_cast<int32_t>(item));
    } else if constexpr (std::is_trivial_v<Item> && !std::is_arithmetic_v<Item>) {
      add(Bytes::of(item));
    } else {
      pack_onto(items_, item);
      ++count_;
    }
  }

  // Writes the items, in order, through the pointers. A null one skips its item.
  template <class... Targets>
  void store(Targets*... targets) const {
    [[maybe_unused]] size_t offset = 0;
    (store_one(msgpack::unpack(items_.data(), items_.size(), offset).get(), targets), ...);
  }

  template <class Item>
  Item first() const {
    Item item{};
    store(&item);
    return item;
  }

  // Packs the array as bytes, for a field that the daemon passes to an engine unread.
  Bytes sealed() const {
    Bytes bytes;
    if (count_ > 0) pack_onto(bytes.data, *this);
    return bytes;
  }

  template <class Packer>
  void msgpack_pack(Packer& packer) const {
    packer.pack_array(count_).pack_bin_body(items_.data(), static_cast<uint32_t>(items_.size()));
  }
  void msgpack_unpack(const msgpack::object& array) {
    for (const auto& item : array.as<std::vector<msgpack::object>>()) add(item);
  }

 private:
  template <class Target>
  static void store_one(const msgpack::object& item, Target* target) {
    if (target == nullptr) return;
    if constexpr (std::is_pointer_v<Target>) {
      *target = static_cast<Target>(as_pointer(item.as<int64_t>()));
    } else if constexpr (std::is_enum_v<Target>) {
      *target = static_cast<Target>(item.as<int32_t>());
    } else if constexpr (std::is_same_v<Target, char>) {
      std::strcpy(target, item.as<std::string>().c_str());  // The daemon has checked the room.
    } else if constexpr (std::is_trivial_v<Target> && !std::is_arithmetic_v<Target>) {
      item.as<std::string>().copy(reinterpret_cast<char*>(target), sizeof *target);
    } else {
      item.convert(*target);
    }
  }

  uint32_t count_ = 0;
  std::string items_;
};

// A message whose kind is known and whose fields are still to be converted.
using Envelope = std::pair<int, msgpack::object>;

}  // namespace npumux
