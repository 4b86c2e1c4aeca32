#include "amd/device/registers/registers.h"

#include <gtest/gtest.h>

#include "amd/device/registers/fields.h"
#include "util/error.h"

namespace tepui::amd_device {
namespace {

TEST(Registers, FieldsLieWhereTheHardwareHasThem) {
    Registers registers;
    registers.write(0x28800 / 4, 0x32);
    const auto control = registers.get<reg::DB_DEPTH_CONTROL>();
    EXPECT_EQ(control.z_enable, 1U);
    EXPECT_EQ(control.z_write_enable, 0U);
    EXPECT_EQ(control.zfunc, reg::CompareFrag::FRAG_LEQUAL);
}

TEST(Registers, AnAddressWithoutARegisterIsAFault) {
    Registers registers;
    EXPECT_THROW(registers.write(0x4000, 1), Error);
    EXPECT_THROW(registers.write(0xffffffff, 1), Error);
}

} // namespace
} // namespace tepui::amd_device
