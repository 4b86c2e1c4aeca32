// A vector of plain data for the compiler's code and side tables, whose memory comes from a pool of the calling thread.
//
// A compile makes and drops about a thousand short-lived arrays. With std::vector, a tenth of its time goes to malloc,
// to growing from one element, and to faulting in the pages that malloc gave back after the compile before. The pool
// keeps freed blocks in a list for each power of two, up to a fixed total, and frees them when the thread ends. Nothing
// but speed depends on what it holds, and a vector may be dropped by another thread than the one that made it.
//
// The members that exist behave as std::vector's do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <new>
#include <type_traits>
#include <utility>

namespace tepui {

// The part of a PoolVector that does not depend on its type, so that one copy of the slow paths serves all.
class PoolStorage {
public:
    PoolStorage(const PoolStorage&) = delete;

protected:
    PoolStorage() = default;
    ~PoolStorage() {
        if (first_ != nullptr)
            release();
    }

    void swap(PoolStorage& other) noexcept {
        std::swap(first_, other.first_);
        std::swap(end_, other.end_);
        std::swap(limit_, other.limit_);
    }
    void make_room(size_t bytes) {
        if (bytes > size_t(limit_ - end_)) [[unlikely]]
            grow(bytes);
    }

    std::byte* first_ = nullptr;
    std::byte* end_ = nullptr;
    std::byte* limit_ = nullptr;

private:
    void grow(size_t more_bytes);
    void release() noexcept;
};

template <typename T>
class PoolVector : PoolStorage {
public:
    using value_type = T;
    using iterator = T*;
    using const_iterator = const T*;

    PoolVector() = default;
    explicit PoolVector(size_t count, T value = T()) { resize(count, value); }
    template <std::forward_iterator Iterator>
    PoolVector(Iterator first, Iterator last) {
        assign(first, last);
    }
    PoolVector(std::initializer_list<T> elements) : PoolVector(elements.begin(), elements.end()) {}
    PoolVector(const PoolVector& other) : PoolVector(other.begin(), other.end()) {}
    PoolVector(PoolVector&& other) noexcept { swap(other); }
    ~PoolVector() { static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t)); }

    PoolVector& operator=(const PoolVector& other) {
        if (this != &other)
            assign(other.begin(), other.end());
        return *this;
    }
    PoolVector& operator=(PoolVector&& other) noexcept {
        PoolVector taken(std::move(other));
        swap(taken);
        return *this;
    }
    void swap(PoolVector& other) noexcept { PoolStorage::swap(other); }
    bool operator==(const PoolVector& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

    size_t size() const { return size_t(end() - begin()); }
    size_t capacity() const { return size_t(limit_ - first_) / sizeof(T); }
    bool empty() const { return first_ == end_; }
    T* data() { return reinterpret_cast<T*>(first_); }
    const T* data() const { return reinterpret_cast<const T*>(first_); }
    T* begin() { return data(); }
    const T* begin() const { return data(); }
    T* end() { return reinterpret_cast<T*>(end_); }
    const T* end() const { return reinterpret_cast<const T*>(end_); }
    auto rbegin() { return std::reverse_iterator(end()); }
    auto rbegin() const { return std::reverse_iterator(end()); }
    auto rend() { return std::reverse_iterator(begin()); }
    auto rend() const { return std::reverse_iterator(begin()); }
    T& operator[](size_t index) { return data()[checked(index)]; }
    const T& operator[](size_t index) const { return data()[checked(index)]; }
    T& front() { return (*this)[0]; }
    const T& front() const { return (*this)[0]; }
    T& back() { return (*this)[size() - 1]; }
    const T& back() const { return (*this)[size() - 1]; }

    // Adds elements that the caller must fill in, and returns the first.
    T* extend(size_t count) {
        make_room(count * sizeof(T));
        return reinterpret_cast<T*>(std::exchange(end_, end_ + count * sizeof(T)));
    }
    // Values are taken by copy, since they may lie in this vector.
    void push_back(T value) { ::new (extend(1)) T(value); }
    template <typename... Arguments>
    T& emplace_back(Arguments&&... arguments) {
        const T value = T(std::forward<Arguments>(arguments)...);
        return *::new (extend(1)) T(value);
    }
    void pop_back() { end_ = first_ + checked(size() - 1) * sizeof(T); }
    void clear() { end_ = first_; }
    void reserve(size_t count) {
        if (count > size())
            make_room((count - size()) * sizeof(T));
    }
    void resize(size_t count, T value = T()) {
        if (const size_t old_size = size(); count > old_size)
            fill(extend(count - old_size), count - old_size, value);
        else
            end_ = first_ + count * sizeof(T);
    }
    void assign(size_t count, T value) {
        clear();
        resize(count, value);
    }
    template <std::forward_iterator Iterator>
    void assign(Iterator first, Iterator last) {
        clear();
        std::copy(first, last, extend(size_t(std::distance(first, last))));
    }
    T* insert(const T* place, T value) { return insert(place, 1, value); }
    T* insert(const T* place, size_t count, T value) {
        T* gap = open_gap(place, count);
        fill(gap, count, value);
        return gap;
    }
    T* insert(const T* place, std::initializer_list<T> elements) {
        return insert(place, elements.begin(), elements.end());
    }
    template <std::forward_iterator Iterator>
    T* insert(const T* place, Iterator first, Iterator last) {
        T* gap = open_gap(place, size_t(std::distance(first, last)));
        std::copy(first, last, gap);
        return gap;
    }
    T* erase(const T* place) { return erase(place, place + 1); }
    T* erase(const T* first, const T* last) {
        T* gap = begin() + (first - begin());
        end_ = reinterpret_cast<std::byte*>(std::copy(begin() + (last - begin()), end(), gap));
        return gap;
    }

private:
    // Indices are checked in the builds in which std::vector's are.
    size_t checked(size_t index) const {
#ifdef _GLIBCXX_ASSERTIONS
        __glibcxx_assert(index < size());
#endif
        return index;
    }

    // Most tables start as zeros, but compilers see no memset in a loop over structs.
    static void fill(T* first, size_t count, const T& value) {
        static constexpr std::byte zeros[sizeof(T)] = {};
        if (count != 0 && std::memcmp(static_cast<const void*>(&value), zeros, sizeof(T)) == 0)
            std::memset(static_cast<void*>(first), 0, count * sizeof(T));
        else
            std::fill_n(first, count, value);
    }

    T* open_gap(const T* place, size_t count) {
        const ptrdiff_t position = place - begin();
        T* old_end = extend(count);
        std::copy_backward(begin() + position, old_end, end());
        return begin() + position;
    }
};

} // namespace tepui
